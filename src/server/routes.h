/* Takes each request past the guards to its route, and writes its line of the log. */
#ifndef REINS_SERVER_ROUTES_H
#define REINS_SERVER_ROUTES_H

#include "server/visit.h"

http_handler routes_handler(server *at);

/* native.c and openai.c */
reins_status route_completion(visit *self, reins_error *error);
reins_status route_openai_completion(visit *self, reins_error *error);
reins_status route_chat(visit *self, reins_error *error);
reins_status route_apply_template(visit *self, reins_error *error);

/* tokens.c */
reins_status route_tokenize(visit *self, reins_error *error);
reins_status route_detokenize(visit *self, reins_error *error);

/* inspect.c */
reins_status route_check(visit *self, reins_error *error);
reins_status route_explain(visit *self, reins_error *error);
reins_status route_list(visit *self, reins_error *error);

/* page.c and catalog.c */
reins_status route_page(visit *self, reins_error *error);
reins_status route_to_page(visit *self, reins_error *error);
reins_status route_options(visit *self, reins_error *error);

/* status.c */
reins_status route_health(visit *self, reins_error *error);
reins_status route_models(visit *self, reins_error *error);
reins_status route_model(visit *self, reins_error *error);
reins_status route_props(visit *self, reins_error *error);
reins_status route_slots(visit *self, reins_error *error);

/* metrics.c */
reins_status route_metrics(visit *self, reins_error *error);

#endif
