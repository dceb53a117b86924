/* reins check */
#include "cli/input/flags.h"
#include "cli/input/grammar_choice.h"
#include "cli/input/template_source.h"
#include "cli/report.h"
#include "cli/session.h"

typedef struct {
    const invocation *call;
    int count;
} tally;

static void print_finding(void *user, const reins_error *finding) {
    tally *found = user;
    found->count++;
    invocation_report(found->call, stdout, finding);
}

static reins_status check_options(const invocation *call, const reins_vocab *vocab) {
    tally found = {call, 0};
    reins_status status = reins_check(vocab, call->options, print_finding, &found);
    (void)fflush(stdout);
    const char *name = call->script_path ? call->script_path : call->preset.path;
    if (found.count == 0 && (call->script_path || call->preset.warning_count == 0)) {
        report("%s: no mistakes found", name ? name : "the rules");
    }
    return status;
}

static reins_status check_all(invocation *call, const reins_vocab *vocab, reins_error *error) {
    reins_status worst = REINS_OK;
    if (call->options->given[OPT_script] || call->operands.count == 0) {
        worst = check_options(call, vocab);
    }
    for (size_t i = 0; i < call->operands.count; i++) {
        reins_status status = flags_load_script(call, call->operands.at[i], error);
        if (status == REINS_OK) {
            status = check_options(call, vocab);
        } else {
            report_finding(stderr, NULL, error);
        }
        worst = MAX(worst, status);
    }
    return already_reported(error, worst);
}

static bool has_rules(const reins_options *options) {
    const option_group *rules = option_group_of(OPT_script);
    bool any = false;
    for (option_id id = rules->first; id < rules[1].first; id++) {
        any |= options->given[id];
    }
    return any;
}

static reins_status load_and_check(invocation *call, grammar_choice *chosen, session *loaded,
                                   reins_error *error) {
    const bool *given = call->options->given;
    TRY(preset_load(&call->preset, call->options, stdout, error));
    TRY(grammar_choice_read(chosen, call, error));
    if (call->operands.count == 0 && !has_rules(call->options) && !chosen->name &&
        !given[OPT_preset]) {
        return error_input(error, "nothing to check: name a script, as in `reins check my.txt`");
    }
    TRY(template_source_read(call->options, error));
    bool with_model = given[OPT_model] || given[OPT_hf_repo];
    if (with_model) {
        TRY(session_open_model(loaded, call, true, error));
        TRY(grammar_choice_compile(chosen, loaded->model->vocab, error));
    } else {
        TRY(preset_add_biases(&call->preset, call->options, NULL, error));
    }
    TRY(template_source_set_tags(call->options, loaded->model, error));
    return check_all(call, with_model ? loaded->model->vocab : NULL, error);
}

reins_status command_check(invocation *call, reins_error *error) {
    grammar_choice chosen = {0};
    session loaded = {0};
    reins_status status = load_and_check(call, &chosen, &loaded, error);
    grammar_choice_free(&chosen);
    session_close(&loaded);
    return status;
}
