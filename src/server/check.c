/* POST /reins/check: plans a request as its generating route would, and reports what is wrong. */
#include "core/check/check.h"
#include "chat/fields.h"
#include "core/error.h"
#include "core/source_name.h"
#include "server/completion.h"
#include "server/routes.h"

#include <stdio.h>

typedef struct {
    json_t *all;
    const char *field;   /* that a finding with a place is in */
    const char *refusal; /* the route's message, once it is in the list */
    bool has_error;
} finding_list;

static void note_finding(void *user, const reins_error *named) {
    finding_list *found = user;
    reins_error copy = *named;
    const reins_error *finding = &copy;
    source_name from =
        copy.line > 0 ? source_take_name(&copy) : (source_name){.option = OPT_script};
    if (found->refusal && slice_ends_with(slice_of(found->refusal), finding->message)) {
        return;
    }
    found->has_error |= finding->status != REINS_OK;
    json_t *entry =
        json_pack("{ss so}", "severity", finding->status == REINS_OK ? "warning" : "error",
                  "message", json_of_bytes(slice_of(finding->message)));
    if (finding->line > 0) {
        const char *field =
            from.option == OPT_script ? found->field : option_table[from.option].name;
        json_object_update_new(entry, json_pack("{ss si si}", "field", field, "line", finding->line,
                                                "column", finding->column));
    }
    if (from.option != OPT_script) {
        json_object_set_new(entry, "source", json_integer(from.index + 1));
    }
    json_array_append_new(found->all, entry);
}

static void note_grammar(finding_list *found, const plan *failed, const reins_error *error) {
    found->field = failed->choice.field;
    note_finding(found, error);
}

/* For a plan that failed before it reached the grammar. */
static void check_grammar(finding_list *found, const completion *asked) {
    plan made;
    reins_error error;
    plan_request request = {.options = asked->options, .skips = SKIP_RULES};
    if (http_request_plan(asked->http, &made, &request, &error) != REINS_OK) {
        note_grammar(found, &made, &error);
    }
    plan_free(&made);
}

static void note_ignored_fields(finding_list *found, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        slice name = string_of(json_array_get(names, i));
        const char *meant = option_suggest_for(name, IN_REQUESTS);
        reins_error warning = {0};
        (void)snprintf(warning.message, sizeof warning.message,
                       "the field \"%.*s\" is ignored%s%s%s", EXCERPT(name.bytes, name.size),
                       meant ? "; did you mean \"" : "", meant ? meant : "", meant ? "\"?" : "");
        note_finding(found, &warning);
    }
}

/* A plan stops at its first error, which comes first here too. The other findings follow: every
 * faulty line of a script, the likely mistakes, and the grammar's error. */
static json_t *findings_of(const completion *asked, const reins_error *error) {
    finding_list found = {.all = json_array(), .field = "script"};
    const plan *made = &asked->plan;
    if (made->step >= STEP_GRAMMAR) {
        check_rules(&made->compiled.rules, asked->options, (findings){note_finding, &found});
    } else {
        if (asked->format && error->line == 0) {
            note_finding(&found, error);
            found.refusal = error->message;
        }
        reins_check(asked->http->server->setup.model->vocab, asked->options, note_finding, &found);
        check_grammar(&found, asked);
    }
    if (made->step == STEP_GRAMMAR) {
        note_grammar(&found, made, error);
    } else if (made->step == STEP_PREFILL) {
        note_finding(&found, error);
    }
    note_ignored_fields(&found, asked->http->ignored_fields);
    size_t sources = string_list_count(&asked->options->texts[OPT_rules]);
    return json_pack("{sb so so*}", "ok", !found.has_error, "findings", found.all, "rule_sources",
                     sources > 1 ? json_integer((json_int_t)sources) : NULL);
}

/* Sets the format of the route that the query names, else of the one that the fields suggest. A
 * body with neither messages nor a prompt has none. */
static reins_status choose_format(completion *asked, reins_error *error) {
    static const char *const openai_fields[] = {"stream_options", "logprobs", "top_logprobs",
                                                "echo",           "best_of",  "suffix"};
    const json_t *body = asked->http->body.root;
    const char *path = http_argument(asked->http->call, "route");
    if (path) {
        asked->format = routes_format_of(path);
        return asked->format ? REINS_OK
                             : error_input(error, "route: %.200s is no route that generates", path);
    }
    if (member_of(body, "messages")) {
        asked->format = &api_openai_chat;
    } else if (member_of(body, "prompt")) {
        asked->format = &api_llama_completion;
        for (size_t i = 0; i < COUNT_OF(openai_fields); i++) {
            asked->format = member_of(body, openai_fields[i]) ? &api_openai_text : asked->format;
        }
    }
    return REINS_OK;
}

static reins_status plan_options(completion *asked, reins_error *error) {
    TRY(http_request_options(asked->http, CHAT_FIELDS TEXT_FIELDS LLAMA_FIELDS, &asked->options,
                             error));
    plan_request request = {.options = asked->options};
    return http_request_plan(asked->http, &asked->plan, &request, error);
}

reins_status route_check(http_request *self, reins_error *error) {
    completion asked = {.http = self};
    TRY(choose_format(&asked, error));
    self->ignored_fields = json_array();
    reins_status status =
        asked.format ? completion_plan(&asked, error) : plan_options(&asked, error);
    if (asked.options && status != REINS_ERROR_MEMORY) {
        status = http_request_send(self, findings_of(&asked, error), error);
    }
    completion_free(&asked);
    json_decref(self->ignored_fields);
    self->ignored_fields = NULL;
    return status;
}
