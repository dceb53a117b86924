/* Holds every control to the contract of control.h.
 *
 * One generation takes random detours and is rewound, while a twin gets only the tokens that stay.
 * Each control must then answer every question alike in both, however often it is asked. */
#include "core/generation/state.h"
#include "core/random.h"
#include "world.h"

/* Answers are compared by a hash of all that they hold. */
typedef struct {
    uint64_t adjust, judge, judge_end, could_end, hold_from;
} answers;

/* For each of all_controls: at how many tokens it had anything to say. */
static long had_a_say[CONTROLS_MAX], worlds;

static uint64_t hash_words(uint64_t hash, const void *words, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(int32_t)) {
        int32_t word;
        memcpy(&word, (const char *)words + at, sizeof word);
        hash = random_extend(hash, word);
    }
    return hash;
}

#define HASH(hash, value) hash_words(hash, &(value), sizeof(value))

/* A sum, since the order of the penalties depends on caches. */
static uint64_t hash_adjustments(const adjustment_list *list) {
    uint64_t sum = 0;
    for (size_t i = 0; i < list->count; i++) {
        sum += HASH(0, list->at[i]);
    }
    return sum;
}

static uint64_t hash_in_force(const reins_generation *of) {
    const in_force *now = &of->now;
    int32_t numbers[] = {now->phase,     now->in_reasoning, now->has_grammar,
                         now->allowlist, now->forced,       now->written};
    uint64_t hash = hash_adjustments(&now->adjustments);
    for (int i = 0; i < PENALTY_SAMPLERS; i++) {
        hash += hash_adjustments(&of->repeats.lists[i]);
    }
    return HASH(HASH(HASH(HASH(hash, now->deltas), numbers), now->settings), now->learnt.mu);
}

static uint64_t hash_verdict(const verdict *judged) {
    int32_t numbers[] = {(int32_t)judged->objection,
                         judged->from,
                         judged->first,
                         judged->last,
                         (int32_t)judged->finish,
                         judged->cut.token,
                         (int32_t)judged->cut.offset,
                         judged->is_final};
    return HASH(0, numbers);
}

static void forget_in_force(reins_generation *of) {
    in_force *now = &of->now;
    *now = (in_force){.has_penalties = true,
                      .forced = REINS_NO_TOKEN,
                      .written = REINS_NO_TOKEN,
                      .adjustments = {now->adjustments.at, 0, now->adjustments.capacity},
                      .choices = now->choices};
    memcpy(now->settings, of->config.base, sizeof now->settings);
    for (int i = 0; i < PENALTY_SAMPLERS; i++) {
        of->repeats.lists[i].count = 0;
    }
}

/* Each answer is 0 if the control had nothing to say. */
static void ask_about_next(reins_generation *of, answers out[CONTROLS_MAX]) {
    int32_t length = generation_length(of);
    forget_in_force(of);
    for (size_t i = 0; of->controls[i]; i++) {
        const control *asked = of->controls[i];
        uint64_t before = hash_in_force(of);
        must(!asked->adjust || asked->adjust(of, &of->now));
        out[i].adjust = hash_in_force(of) - before;
        if (asked == &grammar_control && of->now.has_grammar) {
            for (reins_token token = 0; token < MIN(of->vocab->count, 64); token++) {
                out[i].adjust += (uint64_t)grammar_cursor_allows(&of->grammar, token) << token;
            }
        }
        verdict ending = {.cut = {length, 0}};
        before = hash_verdict(&ending);
        must(!asked->judge_end || asked->judge_end(of, &ending));
        out[i].judge_end = hash_verdict(&ending) - before;
    }
}

/* Pushes the token, and asks what is asked between a push and a release. */
static void ask_about_token(reins_generation *of, reins_token token, answers out[CONTROLS_MAX]) {
    must(generation_push(of, token));
    int32_t length = generation_length(of);
    for (size_t i = 0; of->controls[i]; i++) {
        const control *asked = of->controls[i];
        verdict judged = {.cut = {length, 0}};
        uint64_t before = hash_verdict(&judged);
        must(!asked->judge || asked->judge(of, &judged));
        out[i].judge = hash_verdict(&judged) - before;
        require(judged.objection == NO_OBJECTION || (judged.from < length && judged.last < length),
                "%s objects to a token that isn't there", asked->name);
        require(judged.objection == NO_OBJECTION || judged.from == NO_MATCH ||
                    judged.from == length - 1 || asked == &stops_control || asked->may_rewind,
                "%s asks for a rewind, and has no may_rewind", asked->name);
        int32_t held = asked->hold_from ? asked->hold_from(of) : length;
        require(held >= 0 && held <= length, "%s holds from %d of %d", asked->name, held, length);
        out[i].hold_from = (uint64_t)(length - held);
        bool could = true;
        must(!asked->could_end || asked->could_end(of, length, &could));
        out[i].could_end = !could;
    }
}

/* Returns the first control whose answers differ, or NULL. Both generations gain the token. */
static const control *compare(reins_generation *rewound, reins_generation *straight,
                              reins_token token) {
    answers got[CONTROLS_MAX] = {{0}};
    answers wanted[CONTROLS_MAX] = {{0}};
    ask_about_next(rewound, got); /* asking must leave no mark either */
    ask_about_next(rewound, got);
    ask_about_token(rewound, token, got);
    ask_about_next(straight, wanted);
    ask_about_token(straight, token, wanted);
    for (size_t i = 0; straight->controls[i]; i++) {
        if (memcmp(&got[i], &wanted[i], sizeof *got) != 0) {
            return straight->controls[i];
        }
        for (size_t place = 0; all_controls[place]; place++) {
            had_a_say[place] += all_controls[place] == straight->controls[i] &&
                                memcmp(&got[i], &(answers){0}, sizeof *got) != 0;
        }
    }
    return NULL;
}

/* A random token, or one that a control is asking for. */
static reins_token pick(const world *in, dice *from, reins_generation *of) {
    must(generation_derive(of));
    const adjustment_list *biases = &of->now.adjustments;
    return of->now.forced != REINS_NO_TOKEN && !one_in(from, 8) ? of->now.forced
           : biases->count > 0 && one_in(from, 3) ? biases->at[roll(from, (int)biases->count)].token
                                                  : roll(from, in->likely);
}

/* As a draw does, for the control that is told of draws and not of tokens. */
static void log_draw(reins_generation *of, reins_token token) {
    feedback learnt = {.has_mu = true, .mu = (float)token};
    must(draw_log_add(&of->draws, generation_length(of) - 1, learnt, &(choice_list){0}));
}

static void take_detour(const world *in, dice *from, reins_generation *of) {
    int32_t length = generation_length(of);
    for (int steps = 1 + roll(from, 8); steps > 0; steps--) {
        reins_token token = pick(in, from, of);
        ask_about_token(of, token, (answers[CONTROLS_MAX]){{0}});
        log_draw(of, token);
        if (one_in(from, 4)) {
            generation_truncate(of, length + roll(from, generation_length(of) - length));
        }
    }
    generation_truncate(of, length);
}

static reins_generation *start(const world *in, const reins_rules *rules, const control *extra) {
    reins_generation *made =
        reins_generation_new(rules, in->options, in->prompt.at, (int32_t)in->prompt.count, NULL);
    must(made);
    must(!in->has_grammar ||
         reins_generation_use_grammar(made, &in->grammar.table, NULL) == REINS_OK);
    must(prefill_read(made, NULL) == REINS_OK);
    size_t count = 0;
    while (made->controls[count]) {
        count++;
    }
    made->controls[count] = extra;
    made->controls[count + 1] = NULL;
    return made;
}

/* Returns the control that broke the contract in this world, or NULL. */
static const control *try_world(dice *from, const control *extra) {
    world in;
    world_make(&in, from);
    reins_rules *rules = reins_rules_new(in.vocab, in.options, NULL);
    must(rules);
    reins_generation *rewound = start(&in, rules, extra);
    reins_generation *straight = start(&in, rules, extra);
    const control *broken = NULL;
    while (!broken && generation_length(straight) < TOKENS_MAX - 10) {
        take_detour(&in, from, rewound);
        reins_token token = pick(&in, from, straight);
        broken = compare(rewound, straight, token);
        log_draw(rewound, token);
        log_draw(straight, token);
        /* Only one of them forgets what lies before the mark, but both judge by the same mark. */
        if (one_in(from, 4) &&
            reasoning_at(&rewound->reasoning, generation_length(rewound)).pending == 0) {
            generation_settle(rewound, generation_length(rewound));
            ban_record_release(&straight->record, generation_length(straight));
        }
    }
    reins_generation_free(rewound);
    reins_generation_free(straight);
    reins_rules_free(rules);
    world_free(&in);
    return broken;
}

static void conforms(dice *from) {
    worlds++;
    const control *broken = try_world(from, NULL);
    require(!broken, "a rewind left its mark on the control \"%s\"", broken->name);
}

static void every_control_conforms(void **state) {
    (void)state;
    for_each_seed(1000, conforms);
    for (size_t i = 0; all_controls[i]; i++) {
        print_message("%-12s had a say in %ld tokens\n", all_controls[i]->name, had_a_say[i]);
        /* A control that the worlds never wake would pass whatever it did. */
        bool only_informs = all_controls[i] == &words_control; /* those that read it have the say */
        require(worlds < 1000 || had_a_say[i] > 0 || only_informs, "%s", all_controls[i]->name);
    }
}

/* A control that counts tokens, and has no rewind. It keeps its count where no other looks. */
static bool count_token(reins_generation *self) {
    self->drafts.position++;
    return true;
}

static int32_t hold_by_count(const reins_generation *self) {
    return generation_length(self) - self->drafts.position % 2;
}

static void a_control_that_does_not_rewind_is_caught(void **state) {
    static const control forgetful = {
        .name = "forgetful", .push = count_token, .hold_from = hold_by_count};
    (void)state;
    must(try_world(&(dice){1, 0}, &forgetful) == &forgetful);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_control_conforms),
        cmocka_unit_test(a_control_that_does_not_rewind_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
