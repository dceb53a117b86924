#include "support/reference_allow.h"

#include <math.h>
#include <pcre2.h>
#include <utf8proc.h>

enum { LAST = 0x10FFFF, PAGE = 4096, TEXT_MAX = 4096, LISTED_MAX = 32 };

static const char *const script_names[] = {"", "Latin", "HAN", "common", "Inherited"};

/* ---- Drawing an allowlist -------------------------------------------------------------------- */

static plan_rule random_rule(dice *from, int stage, bool may_forbid, reins_options *options) {
    /* The vocabulary's characters, their neighbours, and the ends of what their bytes span. */
    static const int32_t points[] = {0,      ' ',    '.',    'A',    'a',    'b',    0x7F,
                                     0xC0,   0xC9,   0xDF,   0xE8,   0xE9,   0xFF,   0x2019,
                                     0x201A, 0x2040, 0x6B40, 0x6B6A, 0x6FFF, 0xD7FF, LAST};
    plan_rule rule = {stage, 0, LAST, SCRIPT_ANY, 0};
    buffer text = {0};
    bool ascii = one_in(from, 5);
    if (ascii) {
        rule.high = 0x7F;
        append(&text, "ascii");
    } else if (one_in(from, 2)) {
        rule.script = ROLL_FROM(
            from, ((plan_script[]){SCRIPT_LATIN, SCRIPT_LATIN, SCRIPT_HAN, SCRIPT_COMMON}));
    }
    if (!ascii && (rule.script == SCRIPT_ANY || one_in(from, 3))) {
        int32_t one = ROLL_FROM(from, points);
        int32_t other = one_in(from, 5) ? one : ROLL_FROM(from, points);
        rule.low = MIN(one, other);
        rule.high = MAX(one, other);
        append(&text, "%d..0x%X%s", rule.low, (unsigned)rule.high, rule.script ? "," : "");
    }
    append(&text, "%s", script_names[rule.script]);
    if (one_in(from, 2)) {
        rule.bias =
            may_forbid && one_in(from, 3) ? -INFINITY : ROLL_FROM(from, ((float[]){-3, 0.5F, 4}));
        append(&text, ":%g", rule.bias);
    }
    set_option(options, "allowlist_unicode_rule", "%s", text.at);
    array_free(&text);
    return rule;
}

void random_allowlist(dice *from, allow_plan *plan, reins_options *options) {
    static const char *const keywords[] = {"a", "b", ".",  " ", "ab",  "aa",
                                           "é", "’", "a ", "t", "<t>", "\xC3"};
    static const char *const pieces[] = {"a", " ", "b.", "é", "Aß", "’s", "歪", "a歪b", "É'"};
    *plan = (allow_plan){0};
    plan->keyword_count = one_in(from, 2) ? roll(from, PLAN_KEYWORDS_MAX + 1) : 0;
    must(plan->keyword_count <= PLAN_KEYWORDS_MAX);
    for (int stage = 0; stage <= plan->keyword_count; stage++) {
        int count = roll(from, 4);
        count = MIN(count, PLAN_RULES_MAX - plan->rule_count);
        count += stage == plan->keyword_count && plan->rule_count + count == 0;
        for (; count > 0; count--) {
            plan->rules[plan->rule_count++] = random_rule(from, stage, count > 1, options);
        }
        if (stage < plan->keyword_count) {
            plan->keywords[stage] = ROLL_FROM(from, keywords);
            set_option(options, "allowlist_keyword", "%s", plan->keywords[stage]);
        }
    }
    plan->piece_count = one_in(from, 2) ? roll(from, PLAN_PIECES_MAX + 1) : 0;
    for (int i = 0; i < plan->piece_count; i++) {
        plan->pieces[i] = ROLL_FROM(from, pieces);
        set_option(options, "allowlist_pieces", "%s", plan->pieces[i]);
    }
    plan->delay = one_in(from, 3) ? roll(from, 6) : 0;
    set_option(options, "allowlist_keyword_delay", "%d", plan->delay);
}

/* ---- Characters ------------------------------------------------------------------------------ */

static bool is_surrogate(int32_t character) {
    return character >= 0xD800 && character <= 0xDFFF;
}

/* SCRIPT_ANY stands for all the scripts that no plan names. */
static plan_script ask_for_script(int32_t character) {
    static pcre2_code *code;
    static pcre2_match_data *match;
    if (!code) {
        const char *pattern = "(\\p{sc:Latin})|(\\p{sc:Han})|(\\p{sc:Common})|(\\p{sc:Inherited})";
        code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &(int){0},
                             &(size_t){0}, NULL);
        match = pcre2_match_data_create(8, NULL);
        must(code && match);
    }
    uint8_t bytes[4];
    size_t size = (size_t)utf8proc_encode_char(character, bytes);
    int groups = pcre2_match(code, bytes, size, 0, 0, match, NULL);
    return groups > 0 ? (plan_script)(groups - 1) : SCRIPT_ANY;
}

typedef struct {
    plan_script script;
    int32_t run_end; /* the characters before this one, on the same page, have the same script */
} character_facts;

static character_facts facts_of(int32_t character) {
    static character_facts known[LAST + 1];
    if (known[character].run_end == 0) {
        int32_t end = character / PAGE * PAGE + PAGE;
        for (int32_t at = end - 1; at >= end - PAGE; at--) {
            plan_script script = ask_for_script(at);
            bool goes_on = at + 1 < end && known[at + 1].script == script;
            known[at] = (character_facts){script, goes_on ? known[at + 1].run_end : at + 1};
        }
    }
    return known[character];
}

/* Writes the first or the last character whose encoding starts with these bytes and goes on. */
static bool finish(const uint8_t *bytes, size_t size, bool last, int32_t *character) {
    if (size >= 4 || bytes[0] < 0xC2 || bytes[0] > 0xF4) {
        return false;
    }
    uint8_t filler = last ? 0xBF : 0x80;
    for (int i = 0; i < (size == 1 ? 4 : 1); i++) {
        uint8_t padded[4] = {0, (uint8_t)(last ? 0xBF - 16 * i : 0x80 + 16 * i), filler, filler};
        memcpy(padded, bytes, size);
        if (utf8proc_iterate(padded, 4, character) > (ptrdiff_t)size) {
            return true;
        }
    }
    return false;
}

/* ---- The text so far ------------------------------------------------------------------------- */

typedef struct {
    uint8_t bytes[TEXT_MAX];
    size_t size;
} spelled_text;

static void spell(spelled_text *text, const reins_vocab *vocab, reins_token token) {
    slice piece = vocab_text(vocab, token);
    must(text->size + piece.size <= TEXT_MAX);
    memcpy(text->bytes + text->size, piece.bytes, piece.size);
    text->size += piece.size;
}

/* How many of the last bytes are the start of a character. */
static size_t unfinished(const spelled_text *text) {
    for (size_t size = 1; size < 4 && size <= text->size; size++) {
        if (finish(text->bytes + text->size - size, size, false, &(int32_t){0})) {
            return size;
        }
    }
    return 0;
}

/* Spells all the tokens, and returns the stage. */
static int read_tokens(const allow_plan *plan, const reins_vocab *vocab, const token_list *tokens,
                       spelled_text *text) {
    text->size = 0;
    size_t ignored = 0;
    size_t settled = 0; /* where the last token that left no character unfinished ends */
    for (size_t i = 0; i < tokens->count; i++) {
        spell(text, vocab, tokens->at[i]);
        ignored = i < (size_t)plan->delay ? text->size : ignored;
        settled = unfinished(text) == 0 ? text->size : settled;
    }
    int stage = 0;
    for (size_t at = ignored; stage < plan->keyword_count && at < settled; stage++) {
        const char *keyword = plan->keywords[stage];
        const uint8_t *found = memmem(text->bytes + at, settled - at, keyword, strlen(keyword));
        if (!found) {
            break;
        }
        at = (size_t)(found - text->bytes) + strlen(keyword);
    }
    return stage;
}

int reference_allow_stage(const allow_plan *plan, const reins_vocab *vocab,
                          const token_list *tokens) {
    spelled_text text;
    return read_tokens(plan, vocab, tokens, &text);
}

/* ---- Judging --------------------------------------------------------------------------------- */

typedef struct {
    plan_rule rules[PLAN_RULES_MAX];
    int rule_count;
    float top;
    token_list listed;
    int32_t cut[LISTED_MAX];
    int cut_count;
} stage_facts;

static void note_piece(stage_facts *stage, const reins_vocab *vocab, const char *piece) {
    size_t first = stage->listed.count;
    must(vocab_spell(vocab, slice_of(piece), &stage->listed, NULL) == REINS_OK);
    spelled_text text;
    text.size = 0;
    for (size_t i = first; i < stage->listed.count; i++) {
        spell(&text, vocab, stage->listed.at[i]);
        if (unfinished(&text) > 0) {
            must(stage->cut_count < LISTED_MAX);
            utf8proc_iterate((const uint8_t *)piece + text.size - unfinished(&text), -1,
                             &stage->cut[stage->cut_count++]);
        }
    }
}

static float character_bias(const stage_facts *stage, int32_t character, bool *defers) {
    *defers = false;
    for (int i = 0; i < stage->cut_count; i++) {
        if (stage->cut[i] == character) {
            return stage->top;
        }
    }
    plan_script script = facts_of(character).script;
    float as_shared = -INFINITY;
    for (const plan_rule *rule = stage->rules; rule < stage->rules + stage->rule_count; rule++) {
        if (character >= rule->low && character <= rule->high) {
            if (rule->script == SCRIPT_ANY || rule->script == script) {
                return rule->bias;
            }
            as_shared = MAX(as_shared, rule->bias);
        }
    }
    *defers = true;
    return script == SCRIPT_COMMON || script == SCRIPT_INHERITED ? as_shared : -INFINITY;
}

/* The next character that could fare otherwise than this one. */
static int32_t next_change(const stage_facts *stage, int32_t character) {
    int32_t next = facts_of(character).run_end;
    for (int i = 0; i < stage->rule_count + stage->cut_count; i++) {
        bool is_rule = i < stage->rule_count;
        int32_t low = is_rule ? stage->rules[i].low : stage->cut[i - stage->rule_count];
        int32_t end = (is_rule ? stage->rules[i].high : low) + 1;
        next = MIN(next, low > character ? low : end > character ? end : next);
    }
    return next;
}

static float unfinished_bias(const stage_facts *stage, const uint8_t *bytes, size_t size) {
    int32_t first;
    int32_t last;
    float best = -INFINITY;
    if (finish(bytes, size, false, &first) && finish(bytes, size, true, &last)) {
        must(!is_surrogate(first) && !is_surrogate(last));
        for (int32_t at = first; at <= last && best < stage->top; at = next_change(stage, at)) {
            float bias = character_bias(stage, at, &(bool){false});
            best = MAX(best, bias);
        }
    }
    return best;
}

/* `text` is the token after `pending` bytes of an unfinished character. */
static float token_bias(const stage_facts *stage, const spelled_text *text, size_t pending,
                        bool listed) {
    float best[2] = {-INFINITY, -INFINITY}; /* of the characters that decide, and that defer */
    for (size_t at = 0; at < text->size;) {
        size_t left = text->size - at;
        int32_t character;
        ptrdiff_t size = utf8proc_iterate(text->bytes + at, (ptrdiff_t)left, &character);
        bool defers = false;
        float bias = size < 0                  ? unfinished_bias(stage, text->bytes + at, left)
                     : listed && at >= pending ? stage->top
                                               : character_bias(stage, character, &defers);
        if (bias == -INFINITY) {
            return bias;
        }
        best[defers] = MAX(best[defers], bias);
        at += size < 0 ? left : (size_t)size;
    }
    return listed ? stage->top : best[0] > -INFINITY ? best[0] : best[1];
}

static bool holds(const token_list *tokens, reins_token token) {
    bool found = false;
    for (size_t i = 0; i < tokens->count; i++) {
        found |= tokens->at[i] == token;
    }
    return found;
}

static stage_facts facts_of_stage(const allow_plan *plan, const reins_vocab *vocab, int index) {
    stage_facts stage = {.top = -INFINITY};
    for (int i = 0; i < plan->rule_count; i++) {
        if (plan->rules[i].stage == index) {
            stage.rules[stage.rule_count++] = plan->rules[i];
            stage.top = MAX(stage.top, plan->rules[i].bias);
        }
    }
    for (int i = 0; i < plan->piece_count; i++) {
        note_piece(&stage, vocab, plan->pieces[i]);
    }
    return stage;
}

void reference_allow(const allow_plan *plan, const reins_vocab *vocab, const token_list *always,
                     const token_list *tokens, float *biases) {
    memset(biases, 0, (size_t)vocab->count * sizeof *biases);
    if (plan->rule_count == 0) {
        return;
    }
    spelled_text text;
    stage_facts stage = facts_of_stage(plan, vocab, read_tokens(plan, vocab, tokens, &text));
    size_t pending = unfinished(&text);
    memmove(text.bytes, text.bytes + text.size - pending, pending);
    for (reins_token token = 0; stage.rule_count > 0 && token < vocab->count; token++) {
        text.size = pending;
        spell(&text, vocab, token);
        if (pending == 0 && (vocab_is(vocab, token, REINS_PIECE_END) || holds(always, token))) {
            continue;
        }
        bool interrupts = pending > 0 && vocab_is(vocab, token, REINS_PIECE_SPECIAL);
        biases[token] = interrupts || text.size == pending
                            ? -INFINITY
                            : token_bias(&stage, &text, pending, holds(&stage.listed, token));
    }
    array_free(&stage.listed);
}
