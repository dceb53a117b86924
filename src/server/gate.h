/* Who is let in: API keys, the origins of web pages, and the names that the server goes by. */
#ifndef REINS_SERVER_GATE_H
#define REINS_SERVER_GATE_H

#include "core/options.h"
#include "server/http.h"

/* Zeroed, it has none of them. It is to be freed whether or not it was read. */
typedef struct {
    string_list keys, origins, hosts;
} gate;

reins_status gate_read(gate *self, const reins_options *options, reins_error *error);
void gate_free(gate *self);

/* Which of the keys the request has, from 1; 0 for none of them. */
size_t gate_key_number(const gate *self, const http_call *call);
bool gate_accepts_key(const gate *self, const http_call *call);

/* Leaving out the CORS headers would only keep a page from reading the reply, so a request from a
 * page that isn't let in must be refused. */
bool gate_accepts_origin(const gate *self, const http_call *call);

/* Anyone can point a name of their own at 127.0.0.1, and their page then has this server's origin
 * and sends no Origin with a GET. So on loopback a request needs a known host name, or a key. */
bool gate_accepts_host(const gate *self, const http_call *call);

/* To the response, if the request is from an origin that was named. */
void gate_add_headers(const gate *self, http_call *call);

#endif
