/* Everything that one simulated run is made of, drawn from one seed. It is described here in plain
 * terms for the reference, and in `options` for Reins. */
#ifndef REINS_SIMULATOR_WORLD_H
#define REINS_SIMULATOR_WORLD_H

#include "core/bans/patterns.h"
#include "core/reasoning/budget.h"
#include "core/rules.h"
#include "core/words/cursor.h"
#include "support/reference_allow.h"
#include "toy_grammar.h"

enum { TEXT_MAX = 32, CHOICES_MAX = 3, LINES_MAX = 12, LIST_MAX = 6, TOKENS_MAX = 40 };

typedef struct {
    char bytes[TEXT_MAX];
    size_t size;
} short_text;

typedef enum { LINE_EXIT, LINE_JUMP, LINE_LOGIT, LINE_SETTING, LINE_CLEAR } line_kind;

typedef struct {
    line_kind kind;
    int phase; /* that it stands in */
    bool persistent;
    int duration;
    short_text phrases[CHOICES_MAX];
    token_list spellings[CHOICES_MAX];
    int phrase_count;
    double biases[CHOICES_MAX];
    int bias_count;
    bool ramp;
    option_id setting;
    double delta;
} script_line;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the members are in order of topic
typedef struct {
    string_list pieces;
    reins_vocab *vocab;
    reins_options *options;
    token_list prompt;

    /* The references get the prompt's last `start` tokens before the generated ones. The reply and
     * the script begin at the first of those, or at `start`. */
    int start, reply_start, script_start;

    script_line lines[LINES_MAX];
    int line_count;
    short_text bans[LIST_MAX], stops[LIST_MAX];
    int ban_count, stop_count;
    pcre2_code *patterns[CHOICES_MAX];
    pcre2_match_data *found;
    bool has_anchor[CHOICES_MAX];
    int pattern_count;
    int rewind_limit;
    bool whole_words, bans_apply[SECTION_COUNT];

    bool has_tags, call_leads;
    short_text tags[SECTION_COUNT], message; /* each section's tag is the one that ends it */
    short_text call_tag;                     /* may be empty */
    token_list opening, tag_specials;

    bool has_rules;
    reins_rules *compiled; /* of the rules alone, which the reference takes from the real parser */
    pcre2_match_data *groups;

    /* The model favours a few words, and the loop guard or the bans on reuse may be on. */
    bool has_words;
    reins_token first_word, words_end;
    ARRAY(text_word) prompt_words; /* as the real cursor reads them, which it does only once */

    bool has_grammar, has_allowlist;
    toy_grammar grammar;
    allow_plan allowed;

    /* The model. */
    uint64_t key;
    int likely;         /* tokens from this id on are filler, and unlikely */
    double spread;      /* of the likely tokens' logits */
    float *leanings;    /* what each token's logit starts from */
    int possible_of_16; /* the others have -inf */
    double echo;        /* on the token that last followed the last one */
    int32_t free_depth;
    bool can_rewind, forgets;
    bool crowded; /* most tokens are banned */
} world;

typedef struct {
    double base[SETTING_COUNT], deltas[SETTING_COUNT];
} setting_changes;

/* Before any rule or script. */
static inline setting_changes world_settings(const world *self) {
    setting_changes out = {0};
    memcpy(out.base, self->options->number, sizeof out.base);
    return out;
}

/* With REINS_RULES set, every world has rules, and a run is only drafted and held to the reference.
 */
static inline bool world_is_about_rules(void) {
    return getenv("REINS_RULES") != NULL;
}

void world_make(world *self, dice *from);
void world_free(world *self);

/* Makes these tokens the end of the prompt, and the reply so far. They must spell something. */
void world_continue(world *self, const reins_token *tokens, int count);

static inline bool world_holds_answer(const world *self) {
    return self->has_grammar && self->grammar.table.scope != GRAMMAR_OF_CALLS;
}

/* A logits_function, for which `user` is the world. */
void world_logits(const void *user, const token_list *tokens, float *logits);

#endif
