/* What the parts of the parser share. Its grammar:
 *
 *     line      = [condition {"," condition} ":"] [action {";" action}]
 *     condition = ("in" | "outside") region | "anywhere" | ("after" | "before") (count | N "%")
 *               | "within" count "of" pattern | "at" moment | "every" count
 *               | "when" ("entropy" | "top") ("<" | ">") X
 *     region    = "reasoning" | "quotes" | "emphasis" | "code" | pattern "to" pattern
 *     count     = [N] (unit | pattern)
 *     moment    = "start" | unit ("start" | "end") | pattern
 *     action    = setting ("=" | "+=" | "-=") X | "favor" texts "by" X | "ban" patterns
 *               | "replace" (patterns | "end") "with" text | "write" text | "end"
 *     pattern   = text | "/" PCRE2 "/" flags */
#ifndef REINS_RULE_PARSER_H
#define REINS_RULE_PARSER_H

#include "core/rule/rule_set.h"
#include "core/script/reader.h"

/* The conditions of a line, after those of the lines that it stands under. */
typedef struct {
    condition at[RULE_CONDITIONS_MAX];
    size_t count;
    uint32_t sections; /* 0 until a condition names one */
} condition_list;

typedef struct {
    rule_set *out;
    reader in;
    buffer text; /* scratch */
    size_t favored;
} rule_parser;

/* Takes the word, in any letter case, and with or without an s at its end. */
bool parser_take_word(rule_parser *self, const char *word);

/* The one of `words`, which spaces separate, that the next word is likely a slip or a synonym for.
 * Empty if there is none. */
slice parser_likely_word(const rule_parser *self, const char *words);

/* Says that `wanted` should stand here, and suggests one of `words` if it can. */
reins_status parser_expected(const rule_parser *self, const char *wanted, const char *words);

/* Adds the text in quotes to `texts`. */
reins_status parser_take_text(rule_parser *self, bool may_be_empty, uint32_t *index);

bool parser_sees_pattern(const rule_parser *self);

/* Adds a matcher for one pattern, or with `is_list` for several between commas. */
reins_status parser_take_patterns(rule_parser *self, bool is_list, int32_t *matcher);

/* Fails if there would be more than RULE_PARTS_MAX of something. */
reins_status parser_check_room(const rule_parser *self, size_t count, const char *what);

#define CONDITION_WORDS "in outside anywhere after before within at on every when"
#define ACTION_WORDS "favor ban replace write end"

bool parser_sees_condition(const rule_parser *self);
reins_status parse_condition(rule_parser *self, condition_list *into);

/* Adds an action to the last rule. */
reins_status parse_action(rule_parser *self, bool starts_line);

#endif
