/* reins completion: scripts for bash, zsh and fish, from the option table. */
#include "cli/command.h"
#include "cli/usage/help.h"
#include "core/slice.h"

#define FOR_EACH_FLAG(spelling, id)                                                                \
    for (option_spelling spelling = {0}; option_next_spelling(id, &(spelling));)

static bool takes(const command *taker, option_id id) {
    return id == OPT_help || (option_group_of(id)->commands & taker->bit);
}

/* What may stand for a value, going by how help shows it. */

static bool is_file(const char *value) {
    return value && slice_starts_with(slice_of(value), "FILE");
}

static bool has_words(const char *value) {
    return value && strchr(value, '|');
}

/* Of "N|all|auto", the words that stand for themselves. */
static void print_words(const char *value) {
    const char *separator = "";
    for (slice rest = slice_of(value), word; slice_split(&rest, "|", &word);) {
        if (word.bytes[0] >= 'a') {
            printf("%s%.*s", separator, (int)word.size, word.bytes);
            separator = " ";
        }
    }
}

/* For a place between single quotes. Each of `special` gets a backslash. */
static void print_quoted(const char *text, const char *special) {
    for (; *text; text++) {
        printf("%s%c", *text == '\'' ? "'\\'" : strchr(special, *text) ? "\\" : "", *text);
    }
}

static void print_flags(option_id id, const char **separator, const char *later) {
    FOR_EACH_FLAG(spelling, id) {
        char flag[FLAG_BYTES_MAX];
        printf("%s%s", *separator, flag_of(spelling.text, flag));
        *separator = later;
    }
}

/* ---- bash ---- */

static void print_bash_value(const char *value) {
    if (is_file(value)) {
        printf("return");
    } else {
        printf("words='");
        print_words(has_words(value) ? value : "");
        printf("'");
    }
}

static void print_bash_command(const command *each) {
    printf("        %s) ", each->name);
    if (each->operands) {
        printf("[[ $current != -* ]] && ");
        print_bash_value(each->operands);
        printf(" || ");
    }
    printf("words='");
    const char *separator = "";
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (takes(each, id)) {
            print_flags(id, &separator, " ");
        }
    }
    puts("' ;;");
}

static void print_bash(void) {
    printf("# Completes reins in bash. A plain return leaves it to complete a file's name.\n"
           "_reins() {\n"
           "    local current=$2 previous=$3 words=\n"
           "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
           "    ((COMP_CWORD == 1)) && previous=reins\n"
           "    case $previous in\n"
           "    reins) words='--help --version");
    for (const command *each = commands; each->name; each++) {
        printf(" %s", each->name);
    }
    puts("' ;;");
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (option_table[id].type != OPTION_SWITCH) {
            print_flags(id, &(const char *){"    "}, "|");
            printf(") ");
            print_bash_value(option_table[id].value);
            puts(" ;;");
        }
    }
    puts("    *)\n        case ${COMP_WORDS[1]} in");
    for (const command *each = commands; each->name; each++) {
        print_bash_command(each);
    }
    puts("        esac\n"
         "        ;;\n"
         "    esac\n"
         "    compopt +o default 2>/dev/null\n"
         "    read -r -d '' -a COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "    return 0\n"
         "}\n"
         "complete -o default -F _reins reins");
}

/* ---- zsh ---- */

static void print_zsh_value(const char *value) {
    printf(":");
    print_quoted(value, "\\:");
    printf(":%s", is_file(value) ? "_files" : has_words(value) ? "(" : " ");
    if (has_words(value)) {
        print_words(value);
        printf(")");
    }
}

static void print_zsh_option(option_id id) {
    const option_row *row = &option_table[id];
    bool has_value = row->type != OPTION_SWITCH;
    FOR_EACH_FLAG(spelling, id) {
        char flag[FLAG_BYTES_MAX];
        flag_of(spelling.text, flag);
        printf(" \\\n        '%s%s%s[%s", row->type == OPTION_LIST ? "*" : "", flag,
               has_value && flag[1] == '-' ? "=" : "", spelling.negates ? "do not\\: " : "");
        print_quoted(row->help, "\\[]:");
        printf("]");
        if (has_value) {
            print_zsh_value(row->value);
        }
        printf("'");
    }
}

static void print_zsh(void) {
    printf("#compdef reins\n\n_reins() {\n    if ((CURRENT == 2)); then\n        local -a all=(");
    for (const command *each = commands; each->name; each++) {
        printf("\n            '%s:", each->name);
        print_quoted(each->summary, "");
        printf("'");
    }
    puts("\n        )\n        _describe command all\n        return\n    fi\n"
         "    shift words\n    ((CURRENT--))\n    case $words[1] in");
    for (const command *each = commands; each->name; each++) {
        printf("    %s) _arguments", each->name);
        for (option_id id = 0; id < OPTION_COUNT; id++) {
            if (takes(each, id)) {
                print_zsh_option(id);
            }
        }
        if (each->operands) {
            printf(" '%s", is_file(each->operands) ? "*" : "");
            print_zsh_value(each->operands);
            printf("'");
        }
        puts(" ;;");
    }
    puts("    esac\n}\n\n"
         "# Found on $fpath, this file is the function's body. Otherwise it was sourced.\n"
         "if [[ $funcstack[1] == _reins ]]; then _reins \"$@\"; else compdef _reins reins; fi");
}

/* ---- fish ---- */

static void print_fish_value(const char *value) {
    if (has_words(value)) {
        printf(" -a '");
        print_words(value);
        printf("'");
    }
    printf("%s", is_file(value) ? " -F" : "");
}

static void print_fish_flag(option_id id, option_spelling spelling) {
    const option_row *row = &option_table[id];
    printf("complete -c reins -n '__reins_is");
    for (const command *each = commands; each->name; each++) {
        printf("%s%s", takes(each, id) ? " " : "", takes(each, id) ? each->name : "");
    }
    char flag[FLAG_BYTES_MAX];
    bool is_long = flag_of(spelling.text, flag)[1] == '-';
    printf("' %s %s%s", is_long ? "-l" : "-o", flag + 1 + is_long,
           row->type == OPTION_SWITCH ? ""
           : is_file(row->value)      ? " -r"
                                      : " -x");
    print_fish_value(row->value);
    printf(" -d '%s", spelling.negates ? "do not: " : "");
    print_quoted(row->help, "\\");
    puts("'");
}

static void print_fish(void) {
    puts("# Completes reins in fish.\n"
         "function __reins_is\n    set -l words (commandline -opc)\n"
         "    contains -- \"$words[2]\" $argv\nend\n"
         "complete -c reins -f");
    for (const command *each = commands; each->name; each++) {
        printf("complete -c reins -n __fish_use_subcommand -a %s -d '", each->name);
        print_quoted(each->summary, "\\");
        puts("'");
        if (each->operands) {
            printf("complete -c reins -n '__reins_is %s'", each->name);
            print_fish_value(each->operands);
            puts("");
        }
    }
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        FOR_EACH_FLAG(spelling, id) {
            print_fish_flag(id, spelling);
        }
    }
}

reins_status command_completion(invocation *call, reins_error *error) {
    static const struct {
        const char *name;
        void (*print)(void);
    } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; call->operands.count == 1 && i < COUNT_OF(shells); i++) {
        if (slice_is_name(slice_of(call->operands.at[0]), slice_of(shells[i].name))) {
            shells[i].print();
            return REINS_OK;
        }
    }
    return error_input(error, "name one shell: bash, zsh or fish");
}
