#include "core/draft/drafter.h"
#include "core/draft/ngram_lookup.h"
#include "support/testing.h"

#include <math.h>

/* A drafter with its history, in which a byte is a token. */
typedef struct {
    draft_config config;
    history past;
    drafter guesser;
    guess draft[DRAFT_MAX];
    int32_t count;
} rig;

/* `settings` are name=value, with spaces between them. */
static reins_status configure_list(draft_list *list, const char *settings, reins_error *error) {
    reins_options *options = reins_options_new();
    slice rest = slice_of(settings);
    for (slice setting; slice_split(&rest, " ", &setting);) {
        slice name;
        bool negates;
        slice_split(&setting, "=", &name);
        must(options_set(options, option_find(name, &negates), setting, NULL) == REINS_OK);
    }
    reins_status status = draft_list_read(list, options, error);
    reins_options_free(options);
    return status;
}

static reins_status configure(draft_config *config, const char *settings, reins_error *error) {
    draft_list list = {0};
    reins_status status = configure_list(&list, settings, error);
    *config = *draft_list_first(&list);
    return status;
}

static void rig_init(rig *self, const char *spec_type) {
    *self = (rig){0};
    buffer settings = {0};
    append(&settings, "spec_type=%s", spec_type);
    reins_error error;
    require(configure(&self->config, settings.at, &error) == REINS_OK, "%s", error.message);
    array_free(&settings);
    drafter_init(&self->guesser, &self->config, &self->past);
}

static void rig_free(rig *self) {
    drafter_free(&self->guesser);
    history_free(&self->past);
}

static void push_text(rig *self, const char *text) {
    for (; *text; text++) {
        must(history_push(&self->past, (uint8_t)*text));
    }
}

static void propose(rig *self, int32_t settled, int32_t room) {
    self->count = room;
    must(drafter_propose(&self->guesser, settled, self->draft, &self->count));
}

/* Adds settled text, and returns the draft after it, until the next call. */
static const char *draft_after(rig *self, const char *text) {
    static char spelled[DRAFT_MAX + 1];
    push_text(self, text);
    propose(self, history_length(&self->past), DRAFT_MAX);
    for (int32_t i = 0; i < self->count; i++) {
        spelled[i] = (char)self->draft[i].token;
    }
    spelled[self->count] = '\0';
    return spelled;
}

static void settings_have_defaults_and_aliases(void **state) {
    (void)state;
    static const struct {
        const char *settings;
        draft_config is;
    } rows[] = {
        {"", {DRAFT_AUTO, 24, 0, 0, 0, 0, 0}},
        {"spec_type=none draft_max=8", {DRAFT_NONE, 0, 0, 0, 0, 0, 0}},
        {"spec_type=NGRAM_SIMPLE", {DRAFT_NGRAM_SIMPLE, 48, 0, 0, 12, 48, 1}},
        {"spec_type=ngram-map-k:ngram_size_m=100", {DRAFT_NGRAM_MAP_K, 100, 0, 0, 12, 100, 1}},
        {"spec_type=ngram-map-k4v:n_max=9 --spec-ngram-map-k4v-size-n=3 --spec-ngram-min-hits=2",
         {DRAFT_NGRAM_MAP_K4V, 9, 0, 0, 3, 48, 2}},
        {"spec_type=ngram-mod", {DRAFT_NGRAM_MOD, 64, 48, 0, 24, 0, 0}},
        {"spec_type=ngram-mod:n_max=16 --spec-ngram-mod-n-match=8",
         {DRAFT_NGRAM_MOD, 16, 16, 0, 8, 0, 0}},
        {"spec_type=suffix:p_min=0.5,n_min=2", {DRAFT_SUFFIX, 24, 2, 0.5F, 0, 0, 0}},
        {"spec_type=draft-simple", {DRAFT_MODEL, 16, 0, 0, 0, 0, 0}},
        {"spec_type=draft:n_max=4 --draft-max=4 --draft-min=1 --draft-p-min=0",
         {DRAFT_MODEL, 4, 1, 0, 0, 0, 0}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        draft_config config;
        must(configure(&config, rows[i].settings, NULL) == REINS_OK);
        assert_memory_equal(&config, &rows[i].is, sizeof config);
    }
    assert_string_equal(draft_type_name(DRAFT_NGRAM_MAP_K4V), "ngram-map-k4v");
    must(option_table[OPT_spec_n_max].highest == (double)DRAFT_MAX);
    must(option_table[OPT_spec_ngram_min_hits].highest == (double)LOOKUP_USED_MAX);
}

static void a_list_is_asked_in_a_fixed_order_and_its_flags_go_to_the_last(void **state) {
    (void)state;
    draft_list list;
    must(configure_list(&list,
                        "spec_type=draft-mtp,ngram-mod:n_max=9,n_min=2,ngram-simple "
                        "spec_draft_n_max=3 spec_ngram_size_m=5",
                        NULL) == REINS_OK);
    must(list.lookup_count == 2 && list.lookups[0].type == DRAFT_NGRAM_SIMPLE);
    must(list.lookups[0].n_max == 5 && list.lookups[1].n_max == 9 && list.lookups[1].n_min == 2);
    must(list.model.type == DRAFT_MTP && list.model.n_max == 3 && draft_list_longest(&list) == 9);
}

static void bad_settings_say_why(void **state) {
    (void)state;
    static const char *const refusals[][2] = {
        {"spec_type=", "spec_type must be auto, none, "},
        {"spec_type=ngram", "or draft-eagle3, not \"ngram\""},
        {"spec_type=ngram-cache", "Reins has no ngram-cache drafter"},
        {"spec_type=draft-mtp,draft-simple", "only one of draft and draft-mtp"},
        {"spec_type=ngram-mod,n_max=3", "not \"n_max=3\""},
        {"spec_type=auto:depth=3", "auto has no setting \"depth\"; it takes n_max, n_min, p_min"},
        {"spec_type=ngram-mod:ngram_size_m=3", "ngram-mod has no setting \"ngram_size_m\""},
        {"spec_ngram_size_n=3", "auto has no setting \"ngram_size_n\""},
        {"spec_type=none:n_max=3", "it takes no settings"},
        {"spec_type=auto:8", "key=value after its colon, not \"8\""},
        {"spec_type=auto:n_max=129", "n_max must be a whole number from 0 to 128"},
        {"spec_type=ngram-mod:ngram_size_n=0", "from 1 to 128"},
        {"spec_type=auto:p_min=", "p_min must be a number from 0 to 1"},
        {"spec_type=auto:n_max=3,n_max=4", "n_max is given twice"},
        {"spec_type=auto:n_max=3 draft_max=4", "n_max is given twice"},
        {"spec_type=auto:n_min=25", "n_min is 25, but its n_max is only 24"},
        {"spec_type=ngram-simple:n_min=49", "its ngram_size_m is only 48"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        draft_config config;
        reins_error error;
        require(configure(&config, refusals[i][0], &error) == REINS_ERROR_INPUT, "%s",
                refusals[i][0]);
        require(strstr(error.message, refusals[i][1]), "%s", error.message);
    }
}

#define N2_M3 ":ngram_size_n=2,ngram_size_m=3"
#define MOD_N2 "ngram-mod:ngram_size_n=2,n_max=4"

static void drafts_worked_by_hand(void **state) {
    (void)state;
    static const struct {
        const char *type, *prompt, *output, *draft;
    } rows[] = {
        {"none", "abcdeab", "", ""},
        {"draft", "abcdeab", "", ""},
        {"ngram-simple" N2_M3, "", "", ""},
        {"ngram-simple" N2_M3, "abcdexb", "", ""},
        {"ngram-simple" N2_M3, "ab123.ab456.", "ab", "456"},
        {"ngram-simple" N2_M3, "aaa", "", "aaa"},
        {"ngram-simple" N2_M3 ",n_max=2", "ab123.", "ab", "12"},
        {"ngram-simple:ngram_size_n=6,ngram_size_m=2", "abcdef12xbcdef34", "abcdef", "12"},
        {"ngram-map-k" N2_M3 ",ngram_min_hits=2", "ab123.", "ab", ""},
        {"ngram-map-k" N2_M3 ",ngram_min_hits=2", "ab123.", "ab123.ab", "123"},
        {"ngram-map-k" N2_M3, "ab123.", "ab124.ab", "12"},
        {"ngram-map-k" N2_M3 ",n_min=3", "ab123.", "ab124.ab", ""},
        {"ngram-map-k" N2_M3, "ab123.", "ab456.ab", ""},
        {"ngram-map-k" N2_M3, "ab123.", "ab456.ab456.ab", "456"},
        {"ngram-map-k4v" N2_M3, "ab123.ab124.", "ab", ""},
        {"ngram-map-k4v" N2_M3, "ab123.ab123.ab124.", "ab", "12"},
        {"ngram-map-k4v" N2_M3, "ab123.ab124.ab123.", "ab", "123"},
        {"ngram-map-k4v" N2_M3, "ab123.ab123.ab124.ab125.", "ab", ""},
        {MOD_N2, "a", "", ""},
        {MOD_N2, "ab1234.ab5678.", "ab", "5678"},
        {MOD_N2, "abab", "", "abab"},
        /* The longest match beats the most frequent; among equals, the most frequent wins. */
        {"suffix:n_max=1", "xab1.ab2,ab2;", "xab", "1"},
        {"suffix:n_max=1", "xab2.yab2,zab1;", "ab", "2"},
        {"suffix:n_max=4", "abcdefghijklmnop.", "abcdefghij", "klmn"},
        {"suffix:n_max=4,p_min=0.5", "abcdefghijklmnop.", "a", ""},
        {"auto", "", "", ""},
        {"auto", "abc", "d", ""},
        /* After a replacement, an insertion and a deletion, the copy goes on. */
        {"auto:n_max=3", "abcdefghijklmnop.", "abcdefghijK", "lmn"},
        {"auto:n_max=3", "abcdefghijklmnop.k1,k1;", "abcdefghijXYZk", "lmn"},
        {"auto:n_max=3", "abcdefghijklmnopq.n1,n1;", "abcdefghijn", "opq"},
        {"auto:n_max=3", "abcdefghijklmnop.abcdefghijK", "", "lmn"},
        /* A rename is made again, until it is once left out. */
        {"auto:n_max=7", "abcdefghij12klmno12pqrst12uvw.", "abcdefghijXYZklmn", "oXYZpqr"},
        {"auto:n_max=4", "abcdefghij12klmno12pqrst12uvw.", "abcdefghijXYZklmnoX", "YZpq"},
        {"auto:n_max=4", "abcdefghij12klmno12pqrst12uvw.", "abcdefghijXYZklmno12pqrs", "t12u"},
        /* After two edits that didn't recur, the next must recur before it is expected. */
        {"auto:n_max=3", "abcdefghi1jkl1mno2pqr2stu3vwx3ABC3DEF", "abcdefghi!jkl1mno?pqr2stu#vwx",
         "3AB"},
        {"auto:n_max=3", "abcdefghi1jkl1mno2pqr2stu3vwx3ABC3DEF",
         "abcdefghi!jkl1mno?pqr2stu#vwx#ABC", "#DE"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        rig self;
        rig_init(&self, rows[i].type);
        draft_after(&self, rows[i].prompt);
        const char *draft = draft_after(&self, rows[i].output);
        require(strcmp(draft, rows[i].draft) == 0, "%s after %s%s: \"%s\"", rows[i].type,
                rows[i].prompt, rows[i].output, draft);
        rig_free(&self);
    }
}

static void n_min_is_met_before_the_draft_is_cut_to_the_room(void **state) {
    (void)state;
    rig self;
    rig_init(&self, MOD_N2);
    push_text(&self, "ab1234.ab");
    propose(&self, 5, 2); /* 123 is all that is settled */
    assert_int_equal(self.count, 0);
    propose(&self, 6, 2);
    assert_int_equal(self.count, 2);
    rig_free(&self);
}

static void a_shared_table_serves_other_sequences_until_it_keeps_missing(void **state) {
    (void)state;
    ngram_table table = {0};
    rig first;
    rig second;
    rig_init(&first, MOD_N2);
    rig_init(&second, MOD_N2 ",n_min=1");
    drafter_share(&first.guesser, &table);
    drafter_share(&second.guesser, &table);
    push_text(&first, "ab1234 cd1 ef1 gh1 ij1 kl1 mn1 uv1234");
    propose(&first, history_length(&first.past) - 4, 0);
    assert_string_equal(draft_after(&second, "op5678uv"), ""); /* it wasn't settled */
    assert_string_equal(draft_after(&second, "ab"), "1234");
    draft_after(&second, "!cd!ef!gh!");
    must(table.era == 1);
    assert_string_equal(draft_after(&second, "ij!kl"), "");
    assert_string_equal(draft_after(&second, "op"), "5678");
    rig_free(&first);
    rig_free(&second);
    ngram_table_free(&table);
}

static void a_table_starts_over_when_it_is_too_full(void **state) {
    (void)state;
    rig self;
    rig_init(&self, MOD_N2);
    draft_after(&self, "");
    for (reins_token token = 0; token < 2 * NGRAM_TABLE_FULL; token++) {
        must(history_push(&self.past, token));
        propose(&self, token + 1, 0);
        must(self.guesser.own_table.used <= NGRAM_TABLE_FULL);
    }
    must(history_push(&self.past, 2 * NGRAM_TABLE_FULL - 9));
    must(history_push(&self.past, 2 * NGRAM_TABLE_FULL - 8));
    propose(&self, 2 * NGRAM_TABLE_FULL, 1);
    must(self.count == 1 && self.draft[0].token == 2 * NGRAM_TABLE_FULL - 7);

    /* An entry doesn't come back when the eras wrap around. */
    ngram_table *table = &self.guesser.own_table;
    ngram_table_put(table, 5, 7);
    for (int i = 0; i <= UINT16_MAX; i++) {
        ngram_table_clear(table);
        must(ngram_table_get(table, 5) == REINS_NO_TOKEN);
    }
    rig_free(&self);
}

/* Adds a few tokens: new ones, or a copy from before. */
static void grow(history *past, dice *from, int vocab) {
    int32_t length = history_length(past);
    int32_t source = length > 0 && one_in(from, 2) ? roll(from, length) : NO_POSITION;
    for (int count = 1 + roll(from, source == NO_POSITION ? 3 : 24); count > 0; count--) {
        bool copies = source != NO_POSITION && !one_in(from, 16);
        must(history_push(past, copies ? past->tokens.at[source] : roll(from, vocab)));
        source += source != NO_POSITION;
    }
}

/* Grows the history, takes back some of what isn't settled, and settles some. */
static int32_t wander(history *past, dice *from, int vocab, int32_t settled) {
    grow(past, from, vocab);
    if (one_in(from, 3)) {
        history_rewind(past, settled + roll(from, history_length(past) - settled + 1));
    }
    return settled + roll(from, history_length(past) - settled + 1);
}

/* How many of the tokens before two positions are the same. */
static int32_t match_before(const reins_token *tokens, int32_t earlier, int32_t later) {
    int32_t match = 0;
    while (match < earlier && tokens[earlier - 1 - match] == tokens[later - 1 - match]) {
        match++;
    }
    return match;
}

static int32_t slow_accepted(const token_list *text, int32_t earlier, int32_t later, int32_t m) {
    for (int32_t i = 0; i < m && later + i < (int32_t)text->count; i++) {
        if (text->at[earlier + i] != text->at[later + i]) {
            return i;
        }
    }
    return m;
}

/* Where ngram-map-k4v copies from, or NO_POSITION. */
static int32_t slow_leader(const token_list *text, const int32_t *sequels, int count, int32_t m) {
    bool counted[LOOKUP_USED_MAX] = {0};
    int32_t leader = NO_POSITION;
    int most = 0;
    int total = 0;
    for (int first = 0, values = 0; first < count && values < 4; first++) {
        int size = 0;
        for (int i = first; i < count && (i > first || !counted[first]); i++) {
            bool joins = !counted[i] && slow_accepted(text, sequels[i], sequels[first], m) == m;
            counted[i] |= joins;
            size += joins;
        }
        values += size > 0;
        total += size;
        leader = size > most ? sequels[first] : leader;
        most = MAX(most, size);
    }
    return most >= 2 * (total - most) ? leader : NO_POSITION;
}

/* Appends the draft to `text`. */
static void slow_lookup(const draft_config *config, token_list *text) {
    int32_t length = (int32_t)text->count;
    int32_t sequels[LOOKUP_USED_MAX];
    int count = 0;
    for (int32_t next = length - 1, examined = 0;
         next > 0 && count < LOOKUP_USED_MAX && examined < LOOKUP_EXAMINED_MAX; next--) {
        int32_t match = match_before(text->at, next, length);
        examined += match >= history_gram_for(config->ngram_size_n);
        if (match >= config->ngram_size_n) {
            sequels[count++] = next;
        }
    }
    if (count == 0 || count < config->ngram_min_hits) {
        return;
    }
    int32_t size = config->ngram_size_m;
    int32_t source = sequels[0];
    if (config->type == DRAFT_NGRAM_MAP_K && count > 1) {
        size = slow_accepted(text, sequels[1], source, size);
    } else if (config->type == DRAFT_NGRAM_MAP_K4V) {
        source = slow_leader(text, sequels, count, size);
        size = source == NO_POSITION ? 0 : slow_accepted(text, source, sequels[0], size);
    }
    for (int32_t i = 0; i < size; i++) {
        must(array_push(text, text->at[source + i]));
    }
}

/* With one sequence, a reset of the table loses nothing. */
static void slow_mod(const draft_config *config, token_list *text, int32_t settled) {
    for (int32_t i = 0; i < config->n_max; i++) {
        int32_t next = settled - 1;
        while (next > 0 &&
               match_before(text->at, next, (int32_t)text->count) < config->ngram_size_n) {
            next--;
        }
        if (next <= 0) {
            return;
        }
        must(array_push(text, text->at[next]));
    }
}

static void check_against_twin(const rig *self, int32_t settled, int32_t room) {
    const draft_config *config = &self->config;
    token_list text = {0};
    int32_t length = history_length(&self->past);
    must(array_reserve(&text, (size_t)length + DRAFT_MAX));
    for (int32_t i = 0; i < length; i++) {
        text.at[text.count++] = self->past.tokens.at[i];
    }
    if (config->type == DRAFT_NGRAM_MOD) {
        slow_mod(config, &text, settled);
    } else {
        slow_lookup(config, &text);
    }
    int32_t count = MIN((int32_t)text.count - length, config->n_max);
    count = count < config->n_min ? 0 : MIN(count, room);
    require(self->count == count, "%d guesses, not %d", self->count, count);
    for (int32_t i = 0; i < count; i++) {
        must(self->draft[i].token == text.at[length + i]);
    }
    array_free(&text);
}

/* Whether two n-grams of the settled tokens might have met in one slot. */
static bool slots_were_shared(const rig *self, int32_t settled) {
    int32_t n = self->config.ngram_size_n;
    int32_t distinct = 0;
    for (int32_t next = n; next < settled; next++) {
        int32_t earlier = next - 1;
        while (earlier >= n && match_before(self->past.tokens.at, earlier, next) < n) {
            earlier--;
        }
        distinct += earlier < n;
    }
    return self->guesser.own_table.used < distinct;
}

static void ngram_drafter_equals_its_twin(dice *from) {
    static const draft_type types[] = {DRAFT_NGRAM_SIMPLE, DRAFT_NGRAM_MAP_K, DRAFT_NGRAM_MAP_K4V,
                                       DRAFT_NGRAM_MOD};
    rig self;
    rig_init(&self, "none");
    draft_config *config = &self.config;
    config->type = ROLL_FROM(from, types);
    config->ngram_size_n = 1 + roll(from, 7);
    config->ngram_size_m = 1 + roll(from, 8);
    config->ngram_min_hits = 1 + roll(from, 3);
    config->n_max = 1 + roll(from, config->ngram_size_m);
    config->n_min = roll(from, config->n_max + 1);
    int vocab = 1 + roll(from, 6);
    /* Too short for the index to leap over a cycle. */
    for (int32_t settled = 0; history_length(&self.past) < 230;) {
        settled = wander(&self.past, from, vocab, settled);
        int32_t room = roll(from, 12);
        propose(&self, settled, room);
        if (config->type != DRAFT_NGRAM_MOD || !slots_were_shared(&self, settled)) {
            check_against_twin(&self, settled, room);
        }
    }
    rig_free(&self);
}

/* With tokens so varied that no search reaches its bound, suffix's first guess is the most frequent
 * sequel of the longest match, and the latest of equals. */
static void suffix_equals_its_twin(dice *from) {
    rig self;
    rig_init(&self, "suffix");
    for (int32_t settled = 0; history_length(&self.past) < 200;) {
        settled = wander(&self.past, from, 40, settled);
        propose(&self, settled, 1);
        const reins_token *tokens = self.past.tokens.at;
        int32_t length = history_length(&self.past);
        int32_t longest = 1;
        int32_t occurrences = 0;
        for (int32_t next = 1; next < length; next++) {
            longest = MAX(longest, MIN(match_before(tokens, next, length), MATCH_MAX));
            occurrences += tokens[next - 1] == tokens[length - 1];
        }
        int votes[40] = {0};
        for (int32_t next = 1; next < length; next++) {
            votes[tokens[next]] += match_before(tokens, next, length) >= longest;
        }
        reins_token best = REINS_NO_TOKEN;
        for (int32_t next = length - 1, most = 0; next > 0; next--) {
            if (match_before(tokens, next, length) >= longest && votes[tokens[next]] > most) {
                best = tokens[next];
                most = votes[best];
            }
        }
        must(self.count == 0 ? longest < 4 : occurrences > 16 || self.draft[0].token == best);
    }
    rig_free(&self);
}

/* The twin is a new drafter that sees the same prompt and then the same tokens, at once. */
static void rewinds_and_proposals_leave_no_trace(dice *from) {
    static const char *const types[] = {"auto", "auto:n_max=128", "suffix",
                                        "auto:p_min=0.4,n_min=2"};
    const char *type = ROLL_FROM(from, types);
    int vocab = 1 + roll(from, one_in(from, 2) ? 4 : 100);
    rig self;
    rig_init(&self, type);
    int32_t prompt = wander(&self.past, from, vocab, 0);
    propose(&self, prompt, DRAFT_MAX);
    for (int32_t settled = prompt; history_length(&self.past) < 230;) {
        settled = wander(&self.past, from, vocab, settled);
        propose(&self, settled, DRAFT_MAX);
        rig twin;
        rig_init(&twin, type);
        for (int32_t at = 0; at <= history_length(&self.past); at++) {
            if (at >= prompt && at <= settled && (at == prompt || one_in(from, 50))) {
                propose(&twin, at, 0);
            }
            must(at == history_length(&self.past) ||
                 history_push(&twin.past, self.past.tokens.at[at]));
        }
        propose(&twin, settled, DRAFT_MAX);
        must(self.count == twin.count && self.count <= self.config.n_max);
        for (int32_t i = 0; i < self.count; i++) {
            guess ours = self.draft[i];
            must(ours.token == twin.draft[i].token && ours.chance == twin.draft[i].chance);
            must(ours.chance >= self.config.p_min && ours.chance > 0 && ours.chance < 1);
        }
        rig_free(&twin);
    }
    rig_free(&self);
}

static void drafters_equal_their_twins(void **state) {
    (void)state;
    for_each_seed(400, ngram_drafter_equals_its_twin);
    for_each_seed(100, suffix_equals_its_twin);
    for_each_seed(100, rewinds_and_proposals_leave_no_trace);
}

/* A writer who copies, and goes on with a copy at a rate that the drafter has to find out. */
static void chances_come_true(dice *from) {
    enum { VOCAB = 5000, PROMPT = 2000, LEARNING = 1000, SCORED = 3000 };
    double loyalty = roll_between(from, 0.3, 0.99);
    rig self;
    rig_init(&self, one_in(from, 2) ? "auto" : "suffix");
    double surplus = 0;
    for (int32_t at = 0, source = 0; at < PROMPT + LEARNING + SCORED; at++) {
        reins_token token = roll(from, VOCAB);
        if (at >= PROMPT) {
            source = roll_between(from, 0, 1) < loyalty ? source + 1 : roll(from, at);
            token = self.past.tokens.at[source];
            propose(&self, at, 1);
        }
        if (at >= PROMPT + LEARNING && self.count > 0) {
            surplus += self.draft[0].chance - (self.draft[0].token == token ? 1.0 : 0.0);
        }
        must(history_push(&self.past, token));
    }
    double bias = surplus / (double)SCORED;
    require(fabs(bias) < 0.02, "off by %.3f at %.2f", bias, loyalty);
    rig_free(&self);
}

static void chances_are_calibrated(void **state) {
    (void)state;
    for_each_seed(20, chances_come_true);
}

static void only_the_output_teaches_the_odds(void **state) {
    (void)state;
    static const char broken_copies[] = "abcdef1abcdef2abcdef3abcdef4abcdef5abcdef6abcdef7abcdef";
    rig in_prompt;
    rig in_output;
    rig_init(&in_prompt, "suffix");
    rig_init(&in_output, "suffix");
    draft_after(&in_output, "");
    draft_after(&in_prompt, broken_copies);
    draft_after(&in_output, broken_copies);
    assert_memory_equal(&in_prompt.guesser.suffix.model, &(odds_model){0}, sizeof(odds_model));
    assert_memory_not_equal(&in_output.guesser.suffix.model, &(odds_model){0}, sizeof(odds_model));
    rig_free(&in_prompt);
    rig_free(&in_output);
}

static void every_drafter_continues_a_long_loop(void **state) {
    (void)state;
    static const char *const types[] = {"ngram-simple", "ngram-map-k", "ngram-map-k4v",
                                        "ngram-mod",    "suffix",      "auto"};
    static const int32_t periods[] = {1, 7, 300};
    for (size_t i = 0; i < COUNT_OF(types) * COUNT_OF(periods); i++) {
        int32_t period = periods[i % COUNT_OF(periods)];
        rig self;
        rig_init(&self, types[i / COUNT_OF(periods)]);
        for (int32_t at = 0; at < 2000; at++) {
            must(history_push(&self.past, at % period));
            propose(&self, at + 1, at < 1999 ? 0 : DRAFT_MAX);
        }
        assert_int_equal(self.count, self.config.n_max);
        for (int32_t at = 0; at < self.count; at++) {
            assert_int_equal(self.draft[at].token, (2000 + at) % period);
        }
        rig_free(&self);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_have_defaults_and_aliases),
        cmocka_unit_test(a_list_is_asked_in_a_fixed_order_and_its_flags_go_to_the_last),
        cmocka_unit_test(bad_settings_say_why),
        cmocka_unit_test(drafts_worked_by_hand),
        cmocka_unit_test(n_min_is_met_before_the_draft_is_cut_to_the_room),
        cmocka_unit_test(a_shared_table_serves_other_sequences_until_it_keeps_missing),
        cmocka_unit_test(a_table_starts_over_when_it_is_too_full),
        cmocka_unit_test(drafters_equal_their_twins),
        cmocka_unit_test(chances_are_calibrated),
        cmocka_unit_test(only_the_output_teaches_the_odds),
        cmocka_unit_test(every_drafter_continues_a_long_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
