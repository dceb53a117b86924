/* Random worlds, run through the real library and checked against slow references. */
#include "hosts.h"
#include "random_rewinds.h"
#include "trial.h"
#include "world.h"

static long met[MET_COUNT];

static void simulate(dice *from) {
    trial_run(from, met);
    if (world_is_about_rules()) {
        return;
    }
    if (one_in(from, 8)) {
        rewinds_leave_no_mark(from);
    }
    if (one_in(from, 2)) {
        proposals_are_what_is_sampled(from);
        clones_go_on_alike(from);
    }
}

static void generation_equals_the_reference(void **state) {
    static const char *const names[MET_COUNT] = {
        [MET_RUN] = "runs",
        [MET_REWIND] = "rewinds",
        [MET_DEAD_END] = "dead ends",
        [MET_THIRD_PHASE] = "runs that reached a third phase",
        [MET_PATTERN_REWIND] = "runs that rewound, with patterns as the only bans",
        [MET_SOFT_BAN] = "runs that rewound, with soft bans",
        [MET_REWIND_IN_REASONING] = "runs that rewound, with bans in the reasoning only",
        [MET_SPENT_BUDGET] = "runs in which the budget closed a block",
        [MET_GRAMMAR_REWIND] = "runs that rewound, with a grammar",
        [MET_INVALID_VALUE] = "runs that rewound, with a grammar that has checks",
        [MET_ALLOWLIST_REWIND] = "runs that rewound, with an allowlist",
        [MET_CALL_REWIND] = "runs that rewound, and came to a tool call",
        [MET_ACCEPTED] = "drafted tokens accepted",
        [MET_REFUSED] = "drafted tokens refused",
        [MET_HOSTILE_DRAFTS] = "runs in which the hostile drafter saved a pass",
        [MET_MODEL_DRAFTS] = "runs in which a draft model did",
        [MET_RESTORE] = "checkpoints restored",
        [MET_YIELD] = "steps that yielded",
        [MET_CUT] = "runs that were cut and continued",
        [MET_CUT_IN_MATCH] = "prefills that ended in what could become a match",
        [MET_CUT_IN_GRAMMAR] = "prefills that a grammar took up",
        [MET_LOOK_BACK] = "runs in which bans looked back into the prompt",
        [MET_RULES] = "runs with rules",
        [MET_RULE_REPLACE] = "replacements",
        [MET_RULE_WRITE] = "texts that rules wrote",
        [MET_RULE_END] = "ends that rules made",
        [MET_RULE_SPACE] = "owed spaces that rules wrote",
        [MET_RULE_REDRAW] = "tokens drawn again after a wrong guess",
        [MET_LOOP] = "loops taken back",
        [MET_REUSE] = "reused words taken back",
    };
    (void)state;
    for_each_seed(3000, simulate);
    for (encounter kind = 0; kind < MET_COUNT; kind++) {
        print_message("%10ld %s\n", met[kind], names[kind]);
        /* A world in which nothing happens would prove nothing. */
        require(met[MET_RUN] < 1000 || world_is_about_rules() || met[kind] > met[MET_RUN] / 200,
                "%s", names[kind]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(generation_equals_the_reference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
