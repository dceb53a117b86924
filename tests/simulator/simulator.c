/* Random worlds, run through the real library and checked against slow references. */
#include "core/generation/state.h"
#include "reference_run.h"
#include "reference_script.h"
#include "reference_text.h"

static struct {
    long runs, rewinds, dead_ends, later_phases, repeats;
} met;

/* The promise itself, checked on the output alone: spelled afresh, it holds no banned string. */
static void expect_nothing_banned(const world *in, const result *real) {
    /* Up to the first special token that is shown, which bans don't see. A bad byte spells U+FFFD.
     */
    token_list bytes = {0};
    for (const char *at = text_of(&real->text); *at && *at != '<'; at++) {
        bool replaced = strncmp(at, "\uFFFD", 3) == 0;
        reins_token token = vocab_find(in->vocab, replaced ? slice_of("\xFF") : (slice){at, 1});
        must(token != REINS_NO_TOKEN && array_push(&bytes, token));
        at += replaced ? 2 : 0;
    }
    bool whole = !strchr(text_of(&real->text), '<');
    require(reference_ban(in, &bytes, UNCUT, whole) < 0, "%s", text_of(&real->text));
    array_free(&bytes);
}

static void same_as_the_reference(dice *from) {
    world in;
    world_make(&in, from);
    token_list prompt = {0};
    for (int i = roll(from, 12); i >= 0; i--) {
        must(array_push(&prompt, roll(from, in.likely)));
    }
    scripted_model model = scripted_model_of(in.vocab, world_logits, &in);
    model.table.can_truncate = in.can_truncate;
    model.forgets = in.forgets;
    result real = generate(&model, in.options, &prompt);
    result slow = reference_run(&in, &prompt);

    /* Equal pieces mean that text was held exactly as long as it had to be. */
    require(strcmp(text_of(&real.stream), text_of(&slow.stream)) == 0, "%s\nnot\n%s\n%s",
            text_of(&real.stream), text_of(&slow.stream), text_of(&real.trace));
    must(real.finish == slow.finish && real.rewinds == slow.rewinds);
    must(real.tokens.count == slow.tokens.count);
    for (size_t i = 0; i < real.tokens.count; i++) {
        must(real.tokens.at[i] == slow.tokens.at[i]);
    }
    must(in.forgets || real.passes <= slow.passes);

    expect_nothing_banned(&in, &real);

    met.runs++;
    met.rewinds += real.rewinds;
    met.dead_ends += real.finish == REINS_FINISH_DEAD_END;
    met.later_phases += strstr(text_of(&real.trace), "\"phase\": 3") != NULL;
    met.repeats += strstr(text_of(&real.trace), "\"by\": \"seqrep\", \"match\"") != NULL;
    result_free(&real);
    result_free(&slow);
    array_free(&prompt);
    world_free(&in);
}

static void generation_equals_the_reference(void **state) {
    (void)state;
    for_each_seed(1500, same_as_the_reference);
    print_message(
        "%ld runs, %ld rewinds, %ld dead ends, %ld with three phases, %ld with a repeat rewound\n",
        met.runs, met.rewinds, met.dead_ends, met.later_phases, met.repeats);
    /* A world in which nothing happens would prove nothing. */
    must(met.runs < 1000 || (met.rewinds > met.runs && met.dead_ends > met.runs / 100 &&
                             met.later_phases > met.runs / 20 && met.repeats > met.runs / 200));
}

#define SAME_ARRAY(a, b)                                                                           \
    ((a).count == (b).count && (!(a).count || !memcmp((a).at, (b).at, (a).count * sizeof *(a).at)))

static void expect_same_toggles(const script_cursor *a, const script_cursor *b) {
    must(a->toggles.count == b->toggles.count);
    for (size_t i = 0; i < a->toggles.count; i++) {
        const toggle_event *x = &a->toggles.at[i];
        const toggle_event *y = &b->toggles.at[i];
        must(x->length == y->length && x->word == y->word && x->previous == y->previous &&
             x->end == y->end && x->odd == y->odd);
    }
    must(
        !memcmp(a->last_toggle, b->last_toggle, a->script->phrases.count * sizeof *a->last_toggle));
}

static void expect_same_state(const reins_generation *a, const reins_generation *b) {
    must(SAME_ARRAY(a->tokens, b->tokens) && SAME_ARRAY(a->prefixes, b->prefixes));
    must(SAME_ARRAY(a->script.scans, b->script.scans) &&
         SAME_ARRAY(a->script.phases, b->script.phases));
    expect_same_toggles(&a->script, &b->script);
    must(SAME_ARRAY(a->stops.nodes, b->stops.nodes) && SAME_ARRAY(a->bans.nodes, b->bans.nodes));
    must(SAME_ARRAY(a->repeats.past.tokens, b->repeats.past.tokens));
    must(SAME_ARRAY(a->bans.seen.text, b->bans.seen.text) &&
         SAME_ARRAY(a->bans.seen.marks, b->bans.seen.marks));
}

static void expect_script_as_specified(const world *in, reins_generation *generation) {
    double settings[SETTING_COUNT];
    adjustment_list biases = {0};
    must(generation_derive(generation));
    must(generation->now.phase == reference_script(in, &generation->tokens, settings, &biases));
    for (option_id id = 0; id < SETTING_COUNT; id++) {
        require(generation->now.settings[id] == settings[id], "%s", option_table[id].name);
    }
    size_t matched = 0;
    for (size_t i = 0; i < generation->now.adjustments.count; i++) {
        const adjustment *real = &generation->now.adjustments.at[i];
        if (real->by == BY_SCRIPT) {
            must(matched < biases.count);
            const adjustment *slow = &biases.at[matched++];
            must(real->token == slow->token && real->delta == slow->delta &&
                 real->detail == slow->detail);
        }
    }
    must(matched == biases.count);
    array_free(&biases);
}

static void discard_event(void *user, const char *json, size_t size) {
    (void)user;
    (void)json;
    (void)size;
}

/* Accepts a random token, or the one that the script is asking for. */
static void accept_one(const world *in, dice *from, reins_generation *generation) {
    const adjustment_list *biases = &generation->now.adjustments;
    reins_token token = biases->count > 0 && one_in(from, 2)
                            ? biases->at[roll(from, (int)biases->count)].token
                            : roll(from, in->likely);
    must(reins_generation_accept(generation, token, NULL) == REINS_OK);
}

static void rewinds_leave_no_mark(dice *from) {
    world in;
    world_make(&in, from);
    reins_rules *rules = reins_rules_new(in.vocab, in.options, NULL);
    reins_generation *wandering = reins_generation_new(rules, in.options, NULL, 0, NULL);
    reins_generation *straight = reins_generation_new(rules, in.options, NULL, 0, NULL);
    must(wandering && straight);
    /* With a trace, accepting also tries endings, which must leave no mark either. */
    reins_generation_trace(wandering, one_in(from, 2) ? discard_event : NULL, NULL);
    while (generation_length(straight) < TOKENS_MAX - 10) {
        for (int i = roll(from, 8); i >= 0; i--) {
            accept_one(&in, from, wandering);
            expect_script_as_specified(&in, wandering);
        }
        int32_t known = generation_length(straight);
        int32_t kept = known + roll(from, generation_length(wandering) - known + 1);
        must(reins_generation_rewind(wandering, kept, NULL) == REINS_OK);
        for (int32_t i = known; i < kept; i++) {
            must(reins_generation_accept(straight, wandering->tokens.at[i], NULL) == REINS_OK);
        }
        expect_same_state(wandering, straight);
        expect_script_as_specified(&in, wandering);
    }
    reins_generation_free(wandering);
    reins_generation_free(straight);
    reins_rules_free(rules);
    world_free(&in);
}

static void adding_and_rewinding_equals_never_adding(void **state) {
    (void)state;
    for_each_seed(500, rewinds_leave_no_mark);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generation_equals_the_reference),
        cmocka_unit_test(adding_and_rewinding_equals_never_adding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
