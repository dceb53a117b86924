#include "cli/account.h"

#include "chat/fields.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "core/utf8.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

enum { TOKEN_COLUMN = 20 };

static const char *string_in(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

/* Returns the width that it took. */
static int print_text(slice text) {
    char shown[256];
    utf8_printable(text.bytes, text.size, shown, sizeof shown);
    printf("\"%s\"", shown);
    return (int)utf8_length(shown, strlen(shown)) + 2;
}

static int print_quoted(const json_t *object, const char *key) {
    return print_text(string_of(json_object_get(object, key)));
}

static void print_adjustment(account *self, const json_t *change) {
    const json_t *delta = json_object_get(change, "delta");
    print_quoted(change, "text");
    if (json_is_null(delta)) {
        printf(" masked");
    } else {
        printf(" %+.4g", json_number_value(delta));
    }
    if (json_object_get(change, "divisor")) {
        printf(" and /%g", json_number_value(json_object_get(change, "divisor")));
    }
    const char *detail = json_object_get(change, "length") ? "length" : "count";
    if (strcmp(string_in(change, "by"), "rule") == 0) {
        printf(" (");
        rule_account_name(&self->rules, change);
        printf(")");
    } else if (json_object_get(change, "script")) {
        printf(" (script %d, line %d)", number_in(change, "script"), number_in(change, "line"));
    } else if (json_object_get(change, "line")) {
        printf(" (line %d)", number_in(change, "line"));
    } else if (json_object_get(change, detail)) {
        printf(" (%s, id %d, %s %d)", string_in(change, "by"), number_in(change, "id"), detail,
               number_in(change, detail));
    } else {
        printf(" (%s)", string_in(change, "by"));
    }
}

static void print_in_force(account *self, json_t *event, int width) {
    int gap = MAX(TOKEN_COLUMN - width, 0) + 2;
    if (json_object_get(event, "reasoning")) {
        printf("%*sreasoning", gap, "");
        gap = 2;
    }
    if (json_object_get(event, "forced")) {
        printf("%*sthe budget forces token %d", gap, "", number_in(event, "forced"));
        gap = 2;
    }
    if (json_object_get(event, "allowlist")) {
        printf("%*sallowlist %d", gap, "", number_in(event, "allowlist"));
        gap = 2;
    }
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(event, "params"), name, value) {
        printf("%*s%s %g", gap, "", name, json_number_value(value));
        gap = 2;
    }
    size_t index;
    json_array_foreach(json_object_get(event, "rules"), index, value) {
        if (json_array_size(json_object_get(value, "params")) > 0) {
            printf("%*s(", gap, "");
            rule_account_name(&self->rules, value);
            printf(")");
            gap = 1;
        }
    }
    gap = MAX(gap, 2);
    json_array_foreach(json_object_get(event, "adjust"), index, value) {
        printf("%*s", gap, "");
        print_adjustment(self, value);
        gap = 2;
    }
    (void)putchar('\n');
}

void account_begin(void) {
    printf("%5s %7s  %-*s  %s\n", "pos", "id", TOKEN_COLUMN, "token",
           "in force when it was chosen");
    puts("-- phase 1");
}

void account_event(void *user, const char *json, size_t size) {
    account *self = user;
    json_t *event = json_loadb(json, size, JSON_ALLOW_NUL, NULL);
    const char *kind = string_in(event, "event");
    int position = number_in(event, "pos");
    if (strcmp(kind, "token") == 0) {
        printf("%5d %7d  ", position, number_in(event, "id"));
        terminal_style(stdout, style_of_phase(number_in(event, "phase")));
        int width = print_quoted(event, "text");
        terminal_style(stdout, STYLE_PLAIN);
        print_in_force(self, event, width);
        if (json_object_get(event, "finish")) {
            printf("-- generation would end here (%s)\n", string_in(event, "finish"));
        }
    } else if (strcmp(kind, "next") == 0) {
        printf("%5d %7s  ", position, "");
        print_in_force(self, event, printf("(next)"));
        self->exit_of = number_in(event, "exit_of");
        self->rules.counts = json_incref(json_object_get(event, "counts"));
    } else if (strcmp(kind, "phase") == 0 && json_object_get(event, "script")) {
        printf("-- phase %d of script %d, by the exit on line %d\n", number_in(event, "phase"),
               number_in(event, "script"), number_in(event, "line"));
    } else if (strcmp(kind, "rewind") == 0 && json_object_get(event, "rules")) {
        terminal_style(stdout, STYLE_RED);
        rule_account_rewind(&self->rules, event);
        terminal_style(stdout, STYLE_PLAIN);
        (void)putchar('\n');
    } else if (strcmp(kind, "phase") == 0) {
        self->is_out_of_memory |= !array_push(&self->phases, number_in(event, "phase") - 1);
        terminal_style(stdout, style_of_phase(number_in(event, "phase")));
        printf("-- phase %d, by the exit on line %d\n", number_in(event, "phase"),
               number_in(event, "line"));
        terminal_style(stdout, STYLE_PLAIN);
    } else if (strcmp(kind, "rewind") == 0) {
        const char *by = string_in(event, "by");
        terminal_style(stdout, STYLE_RED);
        printf("-- ");
        print_quoted(event, "match");
        printf(" is %s: generation would rewind to %d\n",
               strcmp(by, "ban") == 0      ? "banned"
               : strcmp(by, "seqrep") == 0 ? "a repeat"
               : strcmp(by, "loop") == 0   ? "a loop"
                                           : "past the reasoning budget",
               position);
        terminal_style(stdout, STYLE_PLAIN);
    }
    json_decref(event);
}

/* ---- What never happened ---- */

/* Phases count from 0 here, and from 1 for the reader. */
static void print_exit(const script *source, int32_t phase) {
    enum { WORDS_SHOWN = 8 };
    span exits = source->phases.at[phase].exits;
    uint32_t shown = MIN(span_size(exits), WORDS_SHOWN);
    for (uint32_t i = 0; i < shown; i++) {
        printf("%s", i == 0 ? "" : i + 1 == span_size(exits) ? " or " : ", ");
        print_text(string_list_get(&source->texts, exits.first + i));
    }
    if (shown < span_size(exits)) {
        printf(" or %u more", span_size(exits) - shown);
    }
    printf(" (%sline %d)", source->phases.at[phase].jumps ? "a jump, " : "",
           script_exit_line(source, phase));
}

static void print_unreached(const script *source, int32_t phase) {
    printf("  ");
    terminal_style(stdout, style_of_phase(phase + 1));
    printf("phase %d", phase + 1);
    terminal_style(stdout, STYLE_PLAIN);
    printf(" was waiting for ");
    print_exit(source, phase - 1);
}

reins_status account_end(const account *self, const reins_rules *rules, reins_error *error) {
    if (self->is_out_of_memory) {
        return error_memory(error);
    }
    const script *source = rules->scripts.at;
    int32_t count = (int32_t)source->phases.count;
    int32_t last = self->phases.count > 0 ? *array_last(&self->phases) : 0;
    if (count > 1) {
        printf("\nThe text ends in phase %d of %d. %s\n", last + 1, count,
               self->phases.count + 1 == (size_t)count ? "Every phase was reached."
                                                       : "Never reached:");
    }
    for (size_t i = 0; i < self->phases.count; i++) {
        int32_t reached = self->phases.at[i];
        for (int32_t phase = i > 0 ? self->phases.at[i - 1] + 1 : 1; phase < reached; phase++) {
            print_unreached(source, phase);
            printf(", but the jump on line %d came first\n", script_exit_line(source, reached - 1));
        }
    }
    for (int32_t phase = last + 1; phase < count; phase++) {
        print_unreached(source, phase);
        if (phase == self->exit_of) {
            printf(", which has come, but waits for phase %d to finish a forced phrase", last + 1);
        } else if (phase - 1 > last && !source->phases.at[phase - 1].jumps) {
            printf(" in phase %d", phase);
        }
        (void)putchar('\n');
    }
    rule_account_end(&self->rules);
    return REINS_OK;
}

void account_free(account *self) {
    array_free(&self->phases);
    rule_account_free(&self->rules);
}
