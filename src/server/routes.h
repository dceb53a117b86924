/* Takes each request past the guards to its route, and writes its line of the log. */
#ifndef REINS_SERVER_ROUTES_H
#define REINS_SERVER_ROUTES_H

#include "server/http_request.h"

http_handler routes_handler(server *at);

/* The format of the generating route at `path`, which has no --api-prefix; else NULL. */
const api_format *routes_format_of(const char *path);

/* completion.c */
reins_status route_generate(http_request *self, reins_error *error);
reins_status route_count_tokens(http_request *self, reins_error *error);

/* api_openai.c */
reins_status route_apply_template(http_request *self, reins_error *error);

/* api_kobold.c */
reins_status route_kobold_abort(http_request *self, reins_error *error);
reins_status route_kobold_check(http_request *self, reins_error *error);
reins_status route_kobold_tokenize(http_request *self, reins_error *error);
reins_status route_kobold_version(http_request *self, reins_error *error);
reins_status route_kobold_api_version(http_request *self, reins_error *error);
reins_status route_kobold_model(http_request *self, reins_error *error);
reins_status route_kobold_context(http_request *self, reins_error *error);
reins_status route_kobold_perf(http_request *self, reins_error *error);

/* api_ollama.c and ollama_models.c */
reins_status route_ollama_generate(http_request *self, reins_error *error);
reins_status route_ollama_tags(http_request *self, reins_error *error);
reins_status route_ollama_running(http_request *self, reins_error *error);
reins_status route_ollama_show(http_request *self, reins_error *error);
reins_status route_ollama_version(http_request *self, reins_error *error);
json_t *ollama_time_json(json_int_t seconds); /* a new string, as in 2000-01-01T00:00:00Z */

/* tokens.c */
reins_status route_tokenize(http_request *self, reins_error *error);
reins_status route_detokenize(http_request *self, reins_error *error);

/* check.c, explain.c and ban_list.c */
reins_status route_check(http_request *self, reins_error *error);
reins_status route_explain(http_request *self, reins_error *error);
reins_status route_list(http_request *self, reins_error *error);

/* page.c and catalog.c */
reins_status route_page(http_request *self, reins_error *error);
reins_status route_to_page(http_request *self, reins_error *error);
reins_status route_options(http_request *self, reins_error *error);

/* status.c */
reins_status route_health(http_request *self, reins_error *error);
reins_status route_models(http_request *self, reins_error *error);
reins_status route_model(http_request *self, reins_error *error);
reins_status route_props(http_request *self, reins_error *error);
reins_status route_slots(http_request *self, reins_error *error);

/* slot_actions.c */
reins_status route_slot_action(http_request *self, reins_error *error);

/* adapters.c */
reins_status route_adapters(http_request *self, reins_error *error);

/* metrics.c */
reins_status route_metrics(http_request *self, reins_error *error);

#endif
