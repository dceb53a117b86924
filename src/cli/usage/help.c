#include "cli/usage/help.h"

#include "core/slice.h"

#include <stdio.h>

enum { HELP_COLUMN = 30, HELP_WIDTH = 100 };

const char *flag_of(slice spelling, char out[FLAG_BYTES_MAX]) {
    (void)snprintf(out, FLAG_BYTES_MAX, "%s%.*s", slice_starts_with(spelling, "-") ? "" : "--",
                   (int)spelling.size, spelling.bytes);
    for (char *underscore = out; (underscore = strchr(underscore, '_'));) {
        *underscore = '-';
    }
    return out;
}

const char *default_of(option_id id, char out[NUMBER_TEXT_MAX]) {
    const option_row *row = &option_table[id];
    if (row->type == OPTION_INTEGER || row->type == OPTION_REAL) {
        return row->traits & DEFAULT_VARIES ? "" : number_format(row->fallback, out);
    }
    slice text = row->type == OPTION_CHOICE ? option_choice(id, (int)row->fallback)
                                            : slice_of(row->fallback != 0 ? "on" : "");
    (void)snprintf(out, NUMBER_TEXT_MAX, "%.*s", (int)text.size, text.bytes);
    return out;
}

const char *remark_of(option_id id, char out[REMARK_BYTES_MAX]) {
    char text[NUMBER_TEXT_MAX];
    const char *value = default_of(id, text);
    if (value[0] != '\0') {
        (void)snprintf(out, REMARK_BYTES_MAX, "(default: %s)", value);
    } else {
        (void)snprintf(out, REMARK_BYTES_MAX, "%s",
                       option_table[id].type == OPTION_LIST ? "(repeatable)" : "");
    }
    return out;
}

/* Prints words from `column` on, wrapping them, and returns the column after them. */
static int print_wrapped(int column, const char *text) {
    slice rest = slice_of(text);
    for (slice word; slice_split(&rest, " ", &word);) {
        if (column + 1 + (int)word.size > HELP_WIDTH) {
            column = printf("\n%*s", HELP_COLUMN, "") - 1;
        }
        column += printf(" %.*s", (int)word.size, word.bytes);
    }
    return column;
}

static void print_option(option_id id) {
    const option_row *row = &option_table[id];
    int column = 0;
    for (option_spelling spelling = {0}; option_next_spelling(id, &spelling);) {
        char spelled[FLAG_BYTES_MAX];
        column += printf("%s%s", column == 0 ? "  " : ", ", flag_of(spelling.text, spelled));
    }
    column += printf(" %s", row->value);
    if (column >= HELP_COLUMN) {
        column = printf("\n") - 1;
    }
    column = print_wrapped(column + printf("%*s", HELP_COLUMN - column, ""), row->help);
    char remark[REMARK_BYTES_MAX];
    print_wrapped(column, remark_of(id, remark));
    (void)putchar('\n');
}

static bool is_common(const primer *opening, option_id id) {
    const option_id *each = opening->options;
    while (*each != OPTION_NONE && *each != id) {
        each++;
    }
    return *each == id;
}

static void print_group(const option_group *group, const primer *opening) {
    bool has_title = false;
    for (option_id id = group->first; id < group[1].first; id++) {
        if (!is_common(opening, id)) {
            if (!has_title) {
                printf("\n%s:\n", group->title);
            }
            has_title = true;
            print_option(id);
        }
    }
}

void help_print(const primer *opening, unsigned command) {
    puts("\nExamples:");
    for (const char *const *example = opening->examples; *example; example++) {
        printf("  %s\n", *example);
    }
    printf("%s", opening->options[0] != OPTION_NONE ? "\nCommon options:\n" : "");
    for (const option_id *id = opening->options; *id != OPTION_NONE; id++) {
        print_option(*id);
    }
    for (const option_group *group = option_groups; group->title; group++) {
        if (group->commands & command) {
            print_group(group, opening);
        }
    }
}
