#include "world.h"

#include "core/random.h"
#include "random_rules.h"
#include "random_words.h"
#include "support/random_sampling.h"

#include <math.h>

/* Few characters, so that chance matches are common: cases, a fold to two letters, both kinds of
 * apostrophe, and characters of two and three bytes. */
static const char *const characters[] = {"a", "a", "a",  "b", "b", "s", "A", " ", " ",
                                         ".", "'", "\n", "é", "É", "ß", "’", "歪"};
static const char *const specials[] = {"<t>", "<u>", "<|h|>", "<|end|>"};

static void add_to(short_text *text, const char *more) {
    memcpy(text->bytes + text->size, more, strlen(more));
    text->size += strlen(more);
}

static short_text random_text(dice *from, int longest, bool with_specials) {
    short_text text = {0};
    for (int i = roll(from, longest); i >= 0; i--) {
        add_to(&text, with_specials && one_in(from, 10) ? specials[roll(from, 3)]
                                                        : ROLL_FROM(from, characters));
    }
    return text;
}

static void add_piece(world *self, const char *bytes, size_t size) {
    must(string_list_add(&self->pieces, bytes, size));
}

/* Tags of every shape: special tokens, plain text, both, and parts of one another. */
static void choose_tags(world *self, dice *from) {
    static const char *const pairs[][SECTION_COUNT] = {
        {"<t>", "<u>"}, {"<t>", "<u>"}, {"<|h|>", "<u>"}, {"<t>b", "a<u>"}, {"b'", "'b"},
        {"ab", "aab"},  {"é", "歪"},    {"'", "'"},       {"b.s", "’b"},
    };
    self->has_tags = one_in(from, 2);
    const char *const *pair = ROLL_FROM(from, pairs);
    for (int section = 0; self->has_tags && section < SECTION_COUNT; section++) {
        add_to(&self->tags[section], pair[section]);
    }
    static const char *const calls[] = {"<|c|>", "<|c|>",  "A",      "sA",
                                        "A s",   "<|c|>a", "a<|c|>", "ßÉ"};
    add_to(&self->call_tag, one_in(from, 3) ? ROLL_FROM(from, calls) : "");
    self->call_leads = one_in(from, 4);
}

static void add_marks_of_prose(world *self) {
    static const char *const prose[] = {"\"",   "*",    "`", ". A", "b.", "\n\n",
                                        " \"a", ".\" ", "!", " *",  "``", "S"};
    for (size_t i = 0; self->has_rules && i < COUNT_OF(prose); i++) {
        add_piece(self, prose[i], strlen(prose[i]));
    }
}

/* Every text can be spelled, and in many ways: tokens start and end inside characters. */
static void make_vocab(world *self, dice *from) {
    for (size_t i = 0; i < COUNT_OF(characters); i++) {
        for (const char *byte = characters[i]; *byte; byte++) {
            add_piece(self, byte, 1);
        }
    }
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        add_piece(self, specials[i], strlen(specials[i]));
    }
    add_piece(self, "\xFF", 1);
    add_piece(self, "", 0);
    add_marks_of_prose(self);
    add_word_pieces(self, from);
    /* Parts of the tags, with other text around them. */
    for (int i = 0; self->has_tags && i < 6; i++) {
        short_text text = one_in(from, 2) ? random_text(from, 1, false) : (short_text){0};
        add_to(&text, self->tags[i % 2].bytes);
        add_to(&text,
               ROLL_FROM(from, ((const char *[]){"", "\n", "a", self->tags[IN_REASONING].bytes})));
        size_t start = one_in(from, 2) ? (size_t)roll(from, (int)text.size) : 0;
        size_t size = 1 + (size_t)roll(from, (int)(text.size - start));
        if (!strchr(text.bytes, '<')) {
            add_piece(self, text.bytes + start, size);
        }
    }
    if (strchr(self->call_tag.bytes, '<')) {
        add_piece(self, "<|c|>", strlen("<|c|>"));
    }
    for (int i = 0; self->call_tag.size > 0 && !strchr(self->call_tag.bytes, '<') && i < 3; i++) {
        short_text text = one_in(from, 2) ? random_text(from, 1, false) : (short_text){0};
        add_to(&text, self->call_tag.bytes);
        add_to(&text, ROLL_FROM(from, ((const char *[]){"", "\n", "a"})));
        size_t start = (size_t)roll(from, (int)text.size);
        add_piece(self, text.bytes + start, text.size - start);
    }
    self->likely = (int)string_list_count(&self->pieces) + 10 + roll(from, 30);
    size_t count =
        (size_t)self->likely + (self->crowded || one_in(from, 5) ? (size_t)roll(from, 600) : 0);
    while (string_list_count(&self->pieces) < count) {
        short_text text = random_text(from, 4, false);
        size_t start = one_in(from, 4) ? (size_t)roll(from, (int)text.size) : 0;
        size_t cut = one_in(from, 4) ? (size_t)roll(from, (int)(text.size - start)) : 0;
        add_piece(self, text.bytes + start, text.size - start - cut);
    }
    self->vocab = vocab_of(&self->pieces);
}

static void spell(const world *self, const short_text *text, token_list *out) {
    must(vocab_spell(self->vocab, (slice){text->bytes, text->size}, out, NULL) == REINS_OK);
}

static void make_line(world *self, dice *from, script_line *line) {
    static const line_kind kinds[] = {LINE_EXIT,  LINE_EXIT,    LINE_EXIT,    LINE_JUMP, LINE_LOGIT,
                                      LINE_LOGIT, LINE_SETTING, LINE_SETTING, LINE_CLEAR};
    line->kind = ROLL_FROM(from, kinds);
    line->persistent = one_in(from, 4);
    line->duration = ROLL_FROM(from, ((int[]){-1, -1, 0, 1, 1, 1, 2, 5}));
    line->phrase_count = 1 + roll(from, CHOICES_MAX) - (line->kind == LINE_SETTING);
    for (int i = 0; i < line->phrase_count; i++) {
        line->phrases[i] = random_text(from, line->kind == LINE_LOGIT ? 4 : 2, true);
        line->phrases[i] =
            self->has_tags && one_in(from, 6) ? self->tags[roll(from, 2)] : line->phrases[i];
        spell(self, &line->phrases[i], &line->spellings[i]);
    }
    line->ramp = one_in(from, 4);
    line->bias_count = line->ramp ? 2 : 1 + roll(from, CHOICES_MAX);
    for (int i = 0; i < line->bias_count; i++) {
        line->biases[i] = ROLL_FROM(from, ((double[]){999, 999, 3, 0, -3, -999}));
    }
    line->setting = (option_id)roll(from, SETTING_COUNT);
    line->delta = ROLL_FROM(from, ((double[]){0.125, -0.25, 0.5, 1.5, -7}));
}

static void write_phrases(const script_line *line, buffer *out) {
    for (int i = 0; i < line->phrase_count; i++) {
        append(out, "\"");
        for (size_t at = 0; at < line->phrases[i].size; at++) {
            append(out, "\\x%02X", (uint8_t)line->phrases[i].bytes[at]);
        }
        append(out, "\" ");
    }
}

static void write_line(const script_line *line, buffer *out) {
    if (line->kind == LINE_CLEAR) {
        append(out, "(())\n");
        return;
    }
    if (line->kind == LINE_EXIT || line->kind == LINE_JUMP) {
        write_phrases(line, out);
        append(out, line->kind == LINE_JUMP ? ">>\n" : "\n");
        return;
    }
    append(out, line->persistent ? "((" : "(");
    if (line->duration != (line->persistent ? -1 : 1)) {
        append(out, "%d: ", line->duration);
    }
    write_phrases(line, out);
    append(out, "%s", line->phrase_count > 0 ? ": " : "");
    for (int i = 0; line->kind == LINE_LOGIT && i < line->bias_count; i++) {
        append(out, "%s%g", i == 0 ? "" : line->ramp ? " ~ " : ", ", line->biases[i]);
    }
    if (line->kind == LINE_SETTING) {
        append(out, "%s ~ %g", option_table[line->setting].name, line->delta);
    }
    append(out, line->persistent ? "))\n" : ")\n");
}

static void make_script(world *self, dice *from) {
    buffer source = {0};
    self->line_count = roll(from, LINES_MAX + 1);
    for (int i = 0, phase = 0; i < self->line_count; i++) {
        make_line(self, from, &self->lines[i]);
        self->lines[i].phase = phase;
        phase += self->lines[i].kind == LINE_EXIT || self->lines[i].kind == LINE_JUMP;
        write_line(&self->lines[i], &source);
    }
    set_option(self->options, "script", "%s", text_of(&source));
    array_free(&source);
}

static void make_prompt(world *self, dice *from) {
    for (int i = roll(from, 12); i >= 0; i--) {
        must(array_push(&self->prompt, roll(from, self->likely)));
    }
    add_earlier_replies(self, from);
    for (int i = 0, count = roll(from, 3); self->has_tags && i < count; i++) {
        spell(self, &self->tags[i], &self->prompt);
        must(one_in(from, 2) || array_push(&self->prompt, roll(from, self->likely)));
    }
}

static void make_reasoning(world *self, dice *from) {
    const char *scope =
        ROLL_FROM(from, ((const char *[]){"all", "all", "all", "answer", "reasoning"}));
    set_option(self->options, "ban_scope", "%s", scope);
    self->bans_apply[IN_ANSWER] = strcmp(scope, "reasoning") != 0;
    self->bans_apply[IN_REASONING] = strcmp(scope, "answer") != 0;
    if (self->call_tag.size > 0) {
        set_option(self->options, "tool_call_tokens", "%s%s", self->call_leads ? "^" : "",
                   self->call_tag.bytes);
    }
    must(!strchr(self->call_tag.bytes, '<') ||
         array_push(&self->tag_specials, vocab_find(self->vocab, slice_of("<|c|>"))));
    if (!self->has_tags) {
        return;
    }
    set_option(self->options, "reasoning_tokens", "%s,%s", self->tags[0].bytes,
               self->tags[1].bytes);
    set_option(self->options, "reasoning_budget", "%d", one_in(from, 3) ? -1 : roll(from, 10));
    set_option(self->options, "reasoning_grace", "%d", one_in(from, 3) ? roll(from, 6) : 0);
    self->message = random_text(from, 4, false);
    if (one_in(from, 3) || strstr(self->message.bytes, self->tags[IN_REASONING].bytes)) {
        self->message = (short_text){0};
    }
    set_option(self->options, "reasoning_budget_message", "%s", self->message.bytes);
    spell(self, &self->tags[IN_ANSWER], &self->opening);
    for (int i = 0; i < 3; i++) {
        must((!strstr(self->tags[0].bytes, specials[i]) &&
              !strstr(self->tags[1].bytes, specials[i])) ||
             array_push(&self->tag_specials, vocab_find(self->vocab, slice_of(specials[i]))));
    }
}

/* Among them lookaround, anchors, backreferences, and matches that could always grow. */
static void make_patterns(world *self, dice *from) {
    static const char *const starts[] = {"a",       "b",        "\\bs",        "é",
                                         "(?<=a)b", "^.",       "(?<!\\w)\\w", "(a|bs)",
                                         "[.']",    "\\p{Han}", "(?m)^a"};
    static const char *const middles[] = {
        "", "", "\\w*", ".*", ".*?", "[^.]{1,5}", "\\s*", "(?:\\w+ )?", "(\\w)\\g-1", "(?s).{2,}"};
    static const char *const ends[] = {"a",     "b",    "s\\b",  "\\b",       "$", "(?=a)",
                                       "(?!a)", " \\w", "ss|bb", "\\x{FFFD}", "’"};
    self->found = pcre2_match_data_create(1, NULL);
    for (int i = one_in(from, 2) ? 1 + roll(from, CHOICES_MAX) : 0; i > 0; i--) {
        buffer source = {0};
        append(&source, "%s", ROLL_FROM(from, starts));
        append(&source, "%s", ROLL_FROM(from, middles));
        append(&source, "%s", ROLL_FROM(from, ends));
        bool caseless = one_in(from, 3);
        set_option(self->options, caseless ? "banned_regex_case_insensitive" : "banned_regex", "%s",
                   source.at);
        self->has_anchor[self->pattern_count] = source.at[0] == '^' || strstr(source.at, ")^");
        self->patterns[self->pattern_count] =
            pcre2_compile((PCRE2_SPTR)source.at, source.count,
                          PCRE2_UTF | PCRE2_UCP | (caseless ? PCRE2_CASELESS : 0), &(int){0},
                          &(PCRE2_SIZE){0}, NULL);
        must(self->patterns[self->pattern_count++]);
        array_free(&source);
    }
    set_option(self->options, "banbuffer_size", "%d", ROLL_FROM(from, ((int[]){0, 2, 5, 64})));
}

static void make_bans_and_stops(world *self, dice *from) {
    self->ban_count = self->crowded ? LIST_MAX : roll(from, LIST_MAX + 1);
    int longest = 1 + roll(from, 4);
    for (int i = 0; i < self->ban_count; i++) {
        self->bans[i] = random_text(from, longest, false);
        add_to(&self->bans[i], one_in(from, 20) ? "\uFFFD" : one_in(from, 2) ? "a" : "");
        if (self->crowded) {
            self->bans[i] = (short_text){{"abs '."[i]}, 1};
        }
        set_option(self->options, "banned_strings", "%s", self->bans[i].bytes);
    }
    self->stop_count = one_in(from, 2) ? roll(from, 3) : 0;
    for (int i = 0; i < self->stop_count; i++) {
        self->stops[i] = random_text(from, 3, true);
        add_to(&self->stops[i], ROLL_FROM(from, ((const char *[]){"a", "b", "\xC3"})));
        set_option(self->options, "stop", "%s", self->stops[i].bytes);
    }
    self->whole_words = one_in(from, 3);
    set_option(self->options, "ban_match", self->whole_words ? "word" : "substring");
    set_option(self->options, "banned_n", "%d", roll(from, 4) - 1);
    set_option(self->options, "ban_strength", "%g", one_in(from, 6) ? roll(from, 4) / 16.0 : 1);
    set_option(self->options, "banned_bias", "%g",
               one_in(from, 4) ? -(double)roll(from, 8) : -INFINITY);
    self->rewind_limit = ROLL_FROM(from, ((int[]){1, 3, 32}));
    set_option(self->options, "rewind_count_max", "%d", self->rewind_limit);
}

static void make_rules(world *self, dice *from) {
    buffer source = {0};
    if (self->has_rules) {
        random_rules(from, self->has_tags, self->has_words, &source);
    }
    reins_options *alone = reins_options_new();
    set_option(self->options, "rules", "%s", text_of(&source));
    set_option(alone, "rules", "%s", text_of(&source));
    reins_error error;
    self->compiled = reins_rules_new(self->vocab, alone, &error);
    require(self->compiled, "%s\n%s", error.message, text_of(&source));
    self->groups = pcre2_match_data_create(3, NULL);
    reins_options_free(alone);
    array_free(&source);
}

static bool is_in_tag(const world *self, slice piece) {
    return piece.size > 0 &&
           (slice_contains((slice){self->tags[0].bytes, self->tags[0].size}, piece) ||
            slice_contains((slice){self->tags[1].bytes, self->tags[1].size}, piece) ||
            slice_contains((slice){self->call_tag.bytes, self->call_tag.size}, piece));
}

static void make_leanings(world *self, dice *from) {
    float toward_tags = ROLL_FROM(from, ((float[]){0, 1, 3}));
    float toward_words = ROLL_FROM(from, ((float[]){3, 5, 9}));
    self->leanings = malloc((size_t)self->vocab->count * sizeof *self->leanings);
    must(self->leanings);
    for (reins_token token = 0; token < self->vocab->count; token++) {
        slice piece = vocab_text(self->vocab, token);
        self->leanings[token] =
            (token < self->likely ? 0.0F : -4.0F) + (is_in_tag(self, piece) ? toward_tags : 0.0F) +
            (token >= self->first_word && token < self->words_end ? toward_words : 0.0F) +
            (self->crowded && memchr(piece.bytes, 'a', piece.size) ? 8.0F : 0.0F);
    }
}

/* How many of the prompt's last tokens the last paragraph has. */
static int last_paragraph(const world *self) {
    buffer text = {0};
    int first = 0;
    for (int i = 0; i < (int)self->prompt.count; i++) {
        slice piece = vocab_text(self->vocab, self->prompt.at[i]);
        for (size_t at = 0; at < piece.size; at++) {
            must(piece.bytes[at] == ' ' || buffer_append(&text, piece.bytes + at, 1));
            bool is_blank = slice_ends_with((slice){text_of(&text), text.count}, "\n\n");
            first = piece.bytes[at] == '\n' && is_blank ? i : first;
        }
        first = vocab_is(self->vocab, self->prompt.at[i], REINS_PIECE_SPECIAL) ? i + 1 : first;
    }
    array_free(&text);
    return (int)self->prompt.count - first;
}

static void set_start(world *self, int start, bool is_reply) {
    self->start = start;
    self->reply_start = is_reply ? 0 : start;
    self->script_start =
        options_on(self->options, OPT_script_follows_prefill) ? self->reply_start : start;
    int most = options_int(self->options, OPT_max_tokens);
    set_option(self->options, "max_tokens", "%d", MIN(most, TOKENS_MAX - start));
}

void world_continue(world *self, const reins_token *tokens, int count) {
    must(token_list_append(&self->prompt, tokens, (size_t)count));
    size_t bytes = 0;
    int start = 0;
    for (int i = 1; i <= count; i++) {
        size_t size = vocab_text(self->vocab, tokens[count - i]).size;
        bytes += size;
        start = size > 0 ? i : start;
    }
    set_option(self->options, "prefill_bytes", "%zu", bytes);
    set_start(self, start, true);
    read_prompt_words(self);
}

/* None, the last paragraph, or a text of the user's, which may hold anything that is banned. */
static void choose_prefill(world *self, dice *from) {
    set_option(self->options, "script_follows_prefill", "%d", one_in(from, 2));
    if (one_in(from, 2)) {
        return;
    }
    if (self->has_grammar || one_in(from, 2)) {
        set_option(self->options, "prefill_bytes", "-1");
        set_start(self, self->ban_count + self->pattern_count > 0 ? last_paragraph(self) : 0,
                  false);
    } else {
        reins_token typed[12] = {vocab_find(self->vocab, slice_of("a"))};
        int count = 1 + roll(from, COUNT_OF(typed));
        for (int i = 1; i < count; i++) {
            typed[i] = roll(from, self->likely);
        }
        world_continue(self, typed, count);
    }
}

void world_make(world *self, dice *from) {
    *self = (world){.options = reins_options_new(), .key = random_root(from->seed)};
    self->crowded = one_in(from, 100);
    self->has_rules = !one_in(from, 3) || world_is_about_rules();
    self->has_words = !self->crowded && one_in(from, 4);
    choose_tags(self, from);
    make_vocab(self, from);
    make_prompt(self, from);
    make_reasoning(self, from);
    make_script(self, from);
    make_bans_and_stops(self, from);
    make_patterns(self, from);
    make_rules(self, from);
    self->has_grammar = one_in(from, 3);
    self->grammar = toy_grammar_of(self->vocab, from);
    self->grammar.table.scope = self->call_tag.size > 0
                                    ? (grammar_scope)roll(from, GRAMMAR_OF_EITHER + 1)
                                    : GRAMMAR_OF_ANSWER;
    self->grammar.has_checks = self->has_grammar && !self->has_tags && self->grammar.key % 3 > 0;
    self->stop_count *= !(self->grammar.has_checks && world_holds_answer(self)); /* they are off */
    self->has_allowlist = one_in(from, 5);
    if (self->has_allowlist) {
        random_allowlist(from, &self->allowed, self->options);
    }
    random_settings(from, self->options);
    if (one_in(from, 3)) {
        random_seqrep(from, self->options);
    }
    set_option(self->options, "n_probs", "%d", one_in(from, 6) ? 3 : 0);
    set_option(self->options, "post_sampling_probs", "%d", one_in(from, 2));
    set_option(self->options, "spec_type", "none");
    set_option(self->options, "seed", "%d", roll(from, 1000));
    set_option(self->options, "max_tokens", "%d", 1 + roll(from, TOKENS_MAX));
    set_option(self->options, "ignore_eos", "%d", one_in(from, 2));
    set_option(self->options, "special", "%d", one_in(from, 2));
    if (one_in(from, 4)) {
        set_option(self->options, "logit_bias", "%d%+d", roll(from, self->vocab->count),
                   roll(from, 30) - 10);
    }
    make_leanings(self, from);
    self->spread = ROLL_FROM(from, ((double[]){0.5, 2, 6}));
    self->possible_of_16 = ROLL_FROM(from, ((int[]){16, 16, 16, 8, 1}));
    self->can_rewind = !one_in(from, 6);
    if (self->crowded) {
        /* The model wants what is banned, so that fallbacks pile up and kept logits run out. */
        set_option(self->options, "samplers", "kt");
        set_option(self->options, "top_k", "3");
        set_option(self->options, "mirostat", "0");
        set_option(self->options, "max_tokens", "6");
        self->possible_of_16 = 16;
    }
    self->forgets = one_in(from, 8);
    self->free_depth = ROLL_FROM(from, ((int32_t[]){INT32_MAX, INT32_MAX, 0, 0, 3}));
    self->echo = ROLL_FROM(from, ((double[]){0, 0, 4, 9}));
    choose_word_controls(self, from);
    choose_prefill(self, from);
    read_prompt_words(self);
}

void world_free(world *self) {
    for (int i = 0; i < self->line_count; i++) {
        for (int phrase = 0; phrase < CHOICES_MAX; phrase++) {
            array_free(&self->lines[i].spellings[phrase]);
        }
    }
    for (int i = 0; i < self->pattern_count; i++) {
        pcre2_code_free(self->patterns[i]);
    }
    free(self->leanings);
    pcre2_match_data_free(self->found);
    pcre2_match_data_free(self->groups);
    reins_rules_free(self->compiled);
    array_free(&self->prompt);
    array_free(&self->prompt_words);
    array_free(&self->opening);
    array_free(&self->tag_specials);
    string_list_free(&self->pieces);
    reins_vocab_free(self->vocab);
    reins_options_free(self->options);
}

void world_logits(const void *user, const token_list *tokens, float *logits) {
    const world *self = user;
    uint64_t key = self->key;
    reins_token echoed = REINS_NO_TOKEN;
    for (size_t i = 0; i < tokens->count; i++) {
        key = random_extend(key, tokens->at[i]);
        echoed = i > 0 && tokens->at[i - 1] == *array_last(tokens) ? tokens->at[i] : echoed;
    }
    for (reins_token token = 0; token < self->vocab->count; token++) {
        uint64_t bits = random_extend(key, token);
        double logit = self->spread * random_unit(bits) + self->leanings[token] +
                       (token == echoed ? self->echo : 0);
        logits[token] = (int)(bits % 16) < self->possible_of_16 ? (float)logit : -INFINITY;
    }
}
