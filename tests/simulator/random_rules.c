#include "random_rules.h"

#include "core/options.h"

static const char *const texts[] = {"a", "b",  "s",  "A",  "ab",  "a ", " b",    "ß",   "ss",
                                    ".", ". ", "’a", "歪", "\\n", "É",  "a\\\"", "* a", "b."};
static const char *const regexes[] = {"a+",     "(a|b)s?", "\\s*\\.", "\\bb\\w*",
                                      "^.",     "(?<=a) ", "(.)\\1",  "b(?![ab])",
                                      "(é).*a", "s$",      "\\n+"};
static const char *const units[] = {"tokens", "words", "sentences", "lines", "paragraphs"};
static const char *const about_loops[] = {"on loop",       "on loop",
                                          "after 1 loop",  "before 2 loops",
                                          "every 2 loops", "within 3 words of loop"};

static void add_pattern(dice *from, buffer *out) {
    if (one_in(from, 3)) {
        append(out, "/%s/%s", ROLL_FROM(from, regexes), one_in(from, 4) ? "i" : "");
    } else {
        append(out, "\"%s\"", ROLL_FROM(from, texts));
    }
}

static void add_count(dice *from, buffer *out) {
    append(out, "%d ", 1 + roll(from, 3));
    if (one_in(from, 3)) {
        add_pattern(from, out);
    } else {
        append(out, "%s", ROLL_FROM(from, units));
    }
}

static void add_region(dice *from, buffer *out) {
    append(out, one_in(from, 3) ? "outside " : "in ");
    if (one_in(from, 3)) {
        add_pattern(from, out);
        append(out, " to ");
        add_pattern(from, out);
    } else {
        append(out, "%s", ROLL_FROM(from, ((const char *[]){"quotes", "emphasis", "code"})));
    }
}

static void add_moment(dice *from, buffer *out) {
    append(out, "at ");
    if (one_in(from, 4)) {
        add_pattern(from, out);
    } else if (one_in(from, 6)) {
        append(out, "start");
    } else {
        const char *unit = units[2 + roll(from, 3)];
        append(out, "%s %s", unit, one_in(from, 2) ? "start" : "end");
    }
}

static void add_condition(dice *from, buffer *out) {
    int kind = roll(from, 9);
    if (kind < 2) {
        add_region(from, out);
    } else if (kind < 4) {
        add_moment(from, out);
    } else if (kind == 4) {
        append(out, "%s", one_in(from, 3) ? "before" : "after");
        append(out, " %d%%", roll(from, 101));
    } else {
        append(out, "%s ", ((const char *[]){"after", "before", "every", "within"})[kind - 5]);
        add_count(from, out);
    }
    if (kind == 8) {
        append(out, " of ");
        add_pattern(from, out);
    }
}

static void add_written(dice *from, buffer *out) {
    append(out, "\"%s", ROLL_FROM(from, texts));
    append(out, "%s\"", one_in(from, 2) ? ROLL_FROM(from, texts) : "");
}

static void add_steering(dice *from, buffer *out) {
    const option_row *setting = &option_table[roll(from, SETTING_COUNT)];
    if (one_in(from, 3)) {
        append(out, "favor ");
        add_written(from, out);
        append(out, " by %d", ROLL_FROM(from, ((int[]){999, 3, -3, -999})));
    } else if (one_in(from, 2)) {
        append(out, "%s += %g", setting->name, ROLL_FROM(from, ((double[]){0.125, -0.25, 1.5})));
    } else {
        append(out, "%s",
               ROLL_FROM(from,
                         ((const char *[]){"temp = 0", "temp = 3", "top_k = 2", "min_p = 0.5"})));
    }
}

static void add_replace(dice *from, buffer *out) {
    append(out, "replace ");
    if (one_in(from, 8)) {
        append(out, "/(a+)(b)?/ with \"$2.$1\"");
        return;
    }
    if (one_in(from, 4)) {
        append(out, "end");
    } else {
        add_pattern(from, out);
    }
    append(out, " with ");
    if (one_in(from, 8)) {
        append(out, "\"\"");
    } else {
        add_written(from, out);
    }
}

static void add_action(dice *from, buffer *out) {
    switch (roll(from, 8)) {
    case 0:
        append(out, "ban ");
        add_pattern(from, out);
        append(out, ", \"b%s\"", ROLL_FROM(from, texts));
        break;
    case 1:
    case 2:
        add_replace(from, out);
        break;
    case 3:
    case 4:
        append(out, "write ");
        add_written(from, out);
        break;
    case 5:
        append(out, "end");
        break;
    default:
        add_steering(from, out);
    }
}

void random_rules(dice *from, bool has_tags, bool has_loops, buffer *out) {
    for (int rules = 1 + roll(from, RANDOM_RULES_MAX); rules > 0; rules--) {
        const char *scope =
            ROLL_FROM(from, ((const char *[]){"outside reasoning", "anywhere", "in reasoning"}));
        append(out, "%s", has_tags ? scope : "outside reasoning");
        for (int count = ROLL_FROM(from, ((int[]){0, 1, 1, 1, 1, 2})); count > 0; count--) {
            append(out, ", ");
            add_condition(from, out);
        }
        if (has_loops && one_in(from, 2)) {
            append(out, ", %s", ROLL_FROM(from, about_loops));
        }
        bool has_when = one_in(from, 12);
        append(out, "%s: ",
               !has_when         ? ""
               : one_in(from, 2) ? ", when entropy > 3"
                                 : ", when top < 0.1");
        for (int count = 1 + one_in(from, 4); count > 0; count--) {
            (has_when ? add_steering : add_action)(from, out);
            append(out, count > 1 ? "; " : "\n");
        }
    }
}
