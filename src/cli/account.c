#include "cli/account.h"

#include "core/array.h"
#include "core/utf8.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

enum { TOKEN_COLUMN = 20 };

static int number_in(const json_t *object, const char *key) {
    return (int)json_integer_value(json_object_get(object, key));
}

static const char *string_in(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

/* Returns the width that it took. */
static int print_quoted(const json_t *object, const char *key) {
    char shown[256];
    utf8_printable(string_in(object, key), json_string_length(json_object_get(object, key)), shown,
                   sizeof shown);
    printf("\"%s\"", shown);
    return (int)utf8_length(shown, strlen(shown)) + 2;
}

static void print_adjustment(const json_t *change) {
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
    if (json_object_get(change, "line")) {
        printf(" (line %d)", number_in(change, "line"));
    } else if (json_object_get(change, detail)) {
        printf(" (%s, id %d, %s %d)", string_in(change, "by"), number_in(change, "id"), detail,
               number_in(change, detail));
    } else {
        printf(" (%s)", string_in(change, "by"));
    }
}

static void print_in_force(json_t *event, int width) {
    int gap = MAX(TOKEN_COLUMN - width, 0) + 2;
    if (json_object_get(event, "reasoning")) {
        printf("%*sreasoning", gap, "");
        gap = 2;
    }
    if (json_object_get(event, "forced")) {
        printf("%*sthe budget forces token %d", gap, "", number_in(event, "forced"));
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
    json_array_foreach(json_object_get(event, "adjust"), index, value) {
        printf("%*s", gap, "");
        print_adjustment(value);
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
    (void)user;
    json_t *event = json_loadb(json, size, JSON_ALLOW_NUL, NULL);
    const char *kind = string_in(event, "event");
    int position = number_in(event, "pos");
    if (strcmp(kind, "token") == 0) {
        printf("%5d %7d  ", position, number_in(event, "id"));
        print_in_force(event, print_quoted(event, "text"));
        if (json_object_get(event, "finish")) {
            printf("-- generation would end here (%s)\n", string_in(event, "finish"));
        }
    } else if (strcmp(kind, "next") == 0) {
        printf("%5d %7s  ", position, "");
        print_in_force(event, printf("(next)"));
    } else if (strcmp(kind, "phase") == 0) {
        printf("-- phase %d, by the exit on line %d\n", number_in(event, "phase"),
               number_in(event, "line"));
    } else if (strcmp(kind, "rewind") == 0) {
        const char *by = string_in(event, "by");
        printf("-- ");
        print_quoted(event, "match");
        printf(" is %s: generation would rewind to %d\n",
               strcmp(by, "ban") == 0      ? "banned"
               : strcmp(by, "seqrep") == 0 ? "a repeat"
                                           : "past the reasoning budget",
               position);
    }
    json_decref(event);
}
