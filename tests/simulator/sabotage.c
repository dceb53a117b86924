/* Shows that the simulator can fail. The linker sends every rewind through here, where one control
 * at a time keeps something that it should have lost, or the reverse. Only what the user gets is
 * looked at. */
#include "core/generation/state.h"
#include "trial.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RUNS_MAX = 20000, SECONDS_MAX = 600, FAILED_A_CHECK = 3 };

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-use-internal-linkage):
// the linker's names
void __real_generation_truncate(reins_generation *self, int32_t length);
void __wrap_generation_truncate(reins_generation *self, int32_t length);

static void (*broken_rewind)(reins_generation *self, int32_t length);

void __wrap_generation_truncate(reins_generation *self, int32_t length) {
    broken_rewind(self, length);
}

static void rewind_all(reins_generation *self, int32_t length) {
    __real_generation_truncate(self, length);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-use-internal-linkage)

/* Rewinds, and leaves `place`, which is found anew, with the value that it had. */
#define KEEP(type, place)                                                                          \
    do {                                                                                           \
        type stale = (place);                                                                      \
        rewind_all(self, length);                                                                  \
        (place) = stale;                                                                           \
    } while (0)

#define KEEP_IF(condition, type, place)                                                            \
    do {                                                                                           \
        if (condition) {                                                                           \
            KEEP(type, place);                                                                     \
        } else {                                                                                   \
            rewind_all(self, length);                                                              \
        }                                                                                          \
    } while (0)

static void phase(reins_generation *self, int32_t length) {
    KEEP(int32_t, array_last(&self->scripts->phases)->phase);
}

static void script_toggles(reins_generation *self, int32_t length) {
    bool had_more =
        self->scripts->toggles.count > 0 && array_last(&self->scripts->toggles)->length > length;
    rewind_all(self, length);
    if (had_more && self->scripts->toggles.count > 0) {
        array_last(&self->scripts->toggles)->odd ^= 1;
    }
}

static void stop_strings(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    *array_last(&self->stops.nodes) = AUTOMATON_ROOT;
}

static void banned_strings(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    *array_last(&self->bans[IN_ANSWER].nodes) = AUTOMATON_ROOT;
}

static void reasoning_bans(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    if (self->rules->tags.present) {
        *array_last(&self->bans[IN_REASONING].nodes) = AUTOMATON_ROOT;
    }
}

static void unfinished_character(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    array_last(&self->bans[IN_ANSWER].seen.marks)->decoder = (utf8_decoder){0};
}

static void banned_patterns(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    self->bans[IN_ANSWER].patterns.opens.count = 0;
}

static void reasoning_section(reins_generation *self, int32_t length) {
    KEEP_IF(self->rules->tags.present && self->reasoning.marks.at[length].pending == 0, uint8_t,
            array_last(&self->reasoning.marks)->section);
}

static void reasoning_spent(reins_generation *self, int32_t length) {
    KEEP_IF(self->rules->tags.present, int32_t, array_last(&self->reasoning.marks)->spent);
}

static void allowlist(reins_generation *self, int32_t length) {
    KEEP_IF(self->allowed.places.count > 0, allow_place, *array_last(&self->allowed.places));
}

static void grammar_state(reins_generation *self, int32_t length) {
    if (self->grammar.matcher && (size_t)length < self->grammar.marks.count) {
        self->grammar.marks.count = (size_t)length + 1;
    }
    rewind_all(self, length);
}

static void repetition_history(reins_generation *self, int32_t length) {
    reins_token last = *array_last(&self->repeats.past.tokens);
    rewind_all(self, length);
    repetition_rewind(&self->repeats, MAX(length - generation_start(self), 0) - 1);
    must(repetition_push(&self->repeats, last));
}

static void sampler_feedback(reins_generation *self, int32_t length) {
    KEEP(size_t, self->draws.records.count);
}

static void ban_exclusions(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    for (size_t i = 0; i < self->record.rejections.count; i++) {
        rejection *kept = &self->record.rejections.at[i];
        kept->prefix ^= kept->position > length;
    }
}

static bool has_rules(const reins_generation *self) {
    return self->rules->rule_set.rules.count > 0;
}

static void rule_quotes(reins_generation *self, int32_t length) {
    KEEP_IF(has_rules(self), uint8_t, array_last(&self->ruled.text.marks)->prose.quote_depth);
}

static void rule_line_ends(reins_generation *self, int32_t length) {
    KEEP_IF(has_rules(self), uint8_t, array_last(&self->ruled.text.marks)->prose.line_ends);
}

/* An event that was taken back stays, at the text's end. */
static void keep_event(reins_generation *self, int32_t length, int32_t kind) {
    rule_cursor *text = &self->ruled.text;
    bool has_log = has_rules(self) && kind < rule_set_event_kinds(text->set);
    size_t count = has_log ? text->logs[kind].count : 0;
    rewind_all(self, length);
    if (has_log && text->logs[kind].count < count) {
        must(event_add((event_sink){text->logs, text->end.token}, kind, text->text.count));
    }
}

static void rule_words(reins_generation *self, int32_t length) {
    keep_event(self, length, EVENT_WORD);
}

static void rule_sentences(reins_generation *self, int32_t length) {
    keep_event(self, length, EVENT_SENTENCE);
}

static void rule_pattern_counts(reins_generation *self, int32_t length) {
    keep_event(self, length, FIXED_EVENT_KINDS);
}

static void rule_strings(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    const rule_cursor *text = &self->ruled.text;
    for (size_t i = 0; has_rules(self) && i < text->set->matchers.count; i++) {
        rule_cursor_row(text, rule_cursor_last_mark(text))[i] = AUTOMATON_ROOT;
    }
}

static void rule_regexes(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    self->ruled.text.regexes.opens.count = 0;
}

static void rule_writing(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    self->ruled.writings.count = 0;
}

static void rule_tokens_written(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    writing *last = self->ruled.writings.count > 0 ? array_last(&self->ruled.writings) : NULL;
    if (last) {
        last->count = last->wanted.count;
    }
}

static void word_reading(reins_generation *self, int32_t length) {
    KEEP_IF(self->words.marks.count > 0, bool, array_last(&self->words.marks)->reader.in_sentence);
}

static void word_history(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    history *symbols = &self->words.symbols;
    if (history_length(symbols) > self->words.prompt_words) {
        history_rewind(symbols, history_length(symbols) - 1);
        must(history_push(symbols, 0));
    }
}

static void loop_steering(reins_generation *self, int32_t length) {
    rewind_all(self, length);
    self->guard.loops.count = 0;
}

static void simulate_until_caught(void *state) {
    for (long *met = state; met[MET_RUN] < RUNS_MAX;) {
        trial_run(&(dice){(uint64_t)met[MET_RUN] + 1, 0}, met);
    }
}

static void exit_at_failure(void) {
    _exit(FAILED_A_CHECK);
}

/* A crash or a hang doesn't count as catching it. */
static void is_caught(void **state) {
    long *met = mmap(NULL, MET_COUNT * sizeof *met, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    must(met != MAP_FAILED && fflush(NULL) == 0);
    pid_t child = fork();
    if (child == 0) {
        broken_rewind = *(void (**)(reins_generation *, int32_t))*state;
        alarm(SECONDS_MAX);
        on_test_failure = exit_at_failure;
        simulate_until_caught(met);
        _exit(0);
    }
    int status;
    must(waitpid(child, &status, 0) == child);
    require(WIFEXITED(status) && WEXITSTATUS(status) == FAILED_A_CHECK,
            "status %d after %ld runs\n", status, met[MET_RUN]);
    print_message("caught in run %ld\n", met[MET_RUN] + 1);
    munmap(met, MET_COUNT * sizeof *met);
}

#define BREAKING(rewind)                                                                           \
    {                                                                                              \
        #rewind, is_caught, NULL, NULL, (void *)&(void (*)(reins_generation *, int32_t)) {         \
            rewind                                                                                 \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        BREAKING(phase),
        BREAKING(script_toggles),
        BREAKING(stop_strings),
        BREAKING(banned_strings),
        BREAKING(reasoning_bans),
        BREAKING(banned_patterns),
        BREAKING(unfinished_character),
        BREAKING(reasoning_section),
        BREAKING(reasoning_spent),
        BREAKING(allowlist),
        BREAKING(grammar_state),
        BREAKING(repetition_history),
        BREAKING(sampler_feedback),
        BREAKING(ban_exclusions),
        BREAKING(rule_quotes),
        BREAKING(rule_line_ends),
        BREAKING(rule_words),
        BREAKING(rule_sentences),
        BREAKING(rule_pattern_counts),
        BREAKING(rule_strings),
        BREAKING(rule_regexes),
        BREAKING(rule_writing),
        BREAKING(rule_tokens_written),
        BREAKING(word_reading),
        BREAKING(word_history),
        BREAKING(loop_steering),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
