/* Writes docs/options.md from the option table. `make docs` runs it. */
#include "cli/usage/help.h"

#include <stdio.h>
#include <string.h>

static const char introduction[] =
    "# Options\n\n"
    "<!-- `make docs` writes this page from src/core/options.def. -->\n\n"
    "The name `foo_bar` is the flag `--foo-bar`, and so is each alias without dashes. Names "
    "ignore\n"
    "letter case. A flag's value follows it, or an `=`.\n\n"
    "A script may change the sampling settings. A setting that you don't give takes the value of "
    "the\n"
    "model's `general.sampling.*` metadata if there is one, else the default below.\n\n"
    "`reins_options_set` takes the groups Sampling, Generation and Rules. The others belong to "
    "the\n"
    "program.\n";

static void print_cell(const char *text) {
    for (; *text; text++) {
        printf("%s%c", *text == '|' || *text == '\\' ? "\\" : "", *text);
    }
    printf(" | ");
}

static void print_option(option_id id) {
    const option_row *row = &option_table[id];
    option_spelling spelling = {0};
    option_next_spelling(id, &spelling);
    printf("| `%s` | ", row->name);
    for (const char *separator = ""; option_next_spelling(id, &spelling); separator = ", ") {
        printf("%s`%.*s`%s", separator, (int)spelling.text.size, spelling.text.bytes,
               spelling.negates ? " (off)" : "");
    }
    printf(" | ");
    char low[NUMBER_TEXT_MAX];
    char high[NUMBER_TEXT_MAX];
    if (row->type == OPTION_INTEGER || row->type == OPTION_REAL) {
        printf("%s%s to %s%s | ", row->type == OPTION_INTEGER ? "whole, " : "",
               number_format(row->lowest, low), number_format(row->highest, high),
               row->traits & NEGATIVE_IS_ZERO ? "; less means 0" : "");
    } else {
        printf("%s", row->type == OPTION_LIST ? "repeatable: " : "");
        print_cell(row->type == OPTION_SWITCH ? "switch" : row->value);
    }
    print_cell(default_of(id, low));
    for (const char *c = row->help; *c; c++) {
        printf("%s%c", strchr("\\|<*", *c) ? "\\" : "", *c);
    }
    puts(" |");
}

int main(void) {
    static const char *const commands[] = {"run", "check", "explain", "bench", "serve", "phrases"};
    printf("%s", introduction);
    for (const option_group *group = option_groups; group->title; group++) {
        printf("\n## %s\n\n", group->title);
        const char *separator = "For ";
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            if (group->commands & (1U << i)) {
                printf("%s`%s`", separator, commands[i]);
                separator = ", ";
            }
        }
        printf("%s", group->commands & IN_REQUESTS ? ", requests and presets" : "");
        puts(
            ".\n\n| name | aliases | value | default | meaning |\n| --- | --- | --- | --- | --- |");
        for (option_id id = group->first; id < group[1].first; id++) {
            print_option(id);
        }
    }
    return fflush(stdout) != 0;
}
