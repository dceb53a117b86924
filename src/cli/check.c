/* reins check */
#include "cli/flags.h"
#include "cli/report.h"
#include "cli/session.h"
#include "cli/template_source.h"

typedef struct {
    const invocation *call;
    int count;
} tally;

static void print_finding(void *user, const reins_error *finding) {
    tally *found = user;
    found->count++;
    report_finding(stdout, found->call->script_path, finding);
}

static reins_status check_options(const invocation *call, const reins_vocab *vocab) {
    tally found = {call, 0};
    reins_status status = reins_check(vocab, call->options, print_finding, &found);
    (void)fflush(stdout);
    if (found.count == 0) {
        report("%s: no mistakes found", call->script_path ? call->script_path : "the rules");
    }
    return status;
}

static reins_status check_all(invocation *call, const reins_vocab *vocab, reins_error *error) {
    reins_status worst = REINS_OK;
    if (call->script_path || call->operands.count == 0) {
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

reins_status command_check(invocation *call, reins_error *error) {
    const bool *given = call->options->given;
    if (call->operands.count == 0 && !has_rules(call->options)) {
        return error_input(error, "nothing to check: name a script, as in `reins check my.txt`");
    }
    TRY(template_source_read(call->options, error));
    session loaded = {0};
    bool with_model = given[OPT_model] || given[OPT_hf_repo];
    reins_status status = with_model ? session_open_model(&loaded, call, true, error) : REINS_OK;
    if (status == REINS_OK) {
        status = template_source_set_tags(call->options, loaded.model, error);
    }
    if (status == REINS_OK) {
        status = check_all(call, with_model ? loaded.model->vocab : NULL, error);
    }
    session_close(&loaded);
    return status;
}
