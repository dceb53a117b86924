/* reins man: the manual page, from the option table. */
#include "cli/command.h"
#include "cli/usage/help.h"
#include "core/slice.h"

static const char description[] =
    ".SH DESCRIPTION\n"
    "Reins runs a language model from a GGUF file, and controls what it writes token by token:\n"
    "with rules, bans, grammars, penalties and samplers.\n"
    "Results go to standard output, and all else to standard error.\n"
    ".PP\n"
    "With no prompt, on a terminal,\n.B reins run\nis a chat.\n"
    "Enter sends a message, and Alt\\-Enter starts a new line.\n"
    "Ctrl\\-C stops an answer, and Ctrl\\-D leaves.\n";

static const char ending[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B REINS_MODEL\nThe model to use without\n.BR \\-m .\n"
    ".TP\n.B NO_COLOR\nUnless it is empty, output has no colours.\n"
    ".TP\n.B LLAMA_ARG_*\nFlags of\n.BR \"reins serve\" ,\nas llama\\-server reads them.\n"
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nDone.\n"
    ".TP\n.B 1\nFailed while running.\n"
    ".TP\n.B 2\nBad input.\n"
    ".TP\n.BR 130 \", \" 143\nInterrupted by SIGINT or SIGTERM.\n"
    ".SH SEE ALSO\n"
    "The folder\n.I docs\nof Reins's source defines rules, bans, presets and the server's "
    "routes.\n";

/* So that each character comes out as it would be typed. */
static void print_text(const char *text) {
    static const char *const escapes[128] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
                                             ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti"};
    printf("%s", text[0] == '.' ? "\\&" : "");
    for (; *text; text++) {
        const char *escape = (uint8_t)*text < COUNT_OF(escapes) ? escapes[(uint8_t)*text] : NULL;
        (void)(escape ? fputs(escape, stdout) : putchar(*text));
    }
}

static void print_in_font(const char *before, char font, const char *text) {
    if (text && text[0] != '\0') {
        printf("%s\\f%c", before, font);
        print_text(text);
        printf("\\fR");
    }
}

static void print_option(option_id id) {
    const option_row *row = &option_table[id];
    const char *separator = ".TP\n";
    for (option_spelling spelling = {0}; option_next_spelling(id, &spelling); separator = ", ") {
        char flag[FLAG_BYTES_MAX];
        print_in_font(separator, 'B', flag_of(spelling.text, flag));
    }
    print_in_font(" ", 'I', row->value);
    (void)putchar('\n');
    print_text(row->help);
    char remark[REMARK_BYTES_MAX];
    printf("%s", remark_of(id, remark)[0] ? "\n" : "");
    print_text(remark);
    (void)putchar('\n');
}

static void print_group(const option_group *group) {
    printf(".SS %s\n", group->title);
    const char *separator = "For ";
    for (const command *each = commands; each->name; each++) {
        if (group->commands & each->bit) {
            print_in_font(separator, 'B', each->name);
            separator = ", ";
        }
    }
    puts(group->commands & IN_REQUESTS ? ", requests and presets." : ".");
    for (option_id id = group->first; id < group[1].first; id++) {
        print_option(id);
    }
}

reins_status command_man(invocation *call, reins_error *error) {
    (void)call;
    (void)error;
    printf(".TH REINS 1 \"\" \"reins %s\"\n.nh\n.ad l\n"
           ".SH NAME\nreins \\- exact control over what a language model writes\n"
           ".SH SYNOPSIS\n\\fBreins\\fR \\fICOMMAND\\fR [\\fIoptions\\fR]\n%s.SH COMMANDS\n",
           reins_version(), description);
    for (const command *each = commands; each->name; each++) {
        print_in_font(".TP\n", 'B', each->name);
        print_in_font(" ", 'I', each->operands);
        (void)putchar('\n');
        print_text(each->summary);
        puts("\n.nf");
        for (const char *const *example = primer_of(each->name)->examples; *example; example++) {
            print_in_font("", 'I', *example);
            (void)putchar('\n');
        }
        puts(".fi");
    }
    puts(".SH OPTIONS\nA flag's value follows it, or an =.");
    for (const option_group *group = option_groups; group->title; group++) {
        print_group(group);
    }
    (void)fputs(ending, stdout);
    return REINS_OK;
}
