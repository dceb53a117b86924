/* HTTP, on libmicrohttpd with a thread for each connection. It knows nothing of the routes. */
#ifndef REINS_SERVER_HTTP_H
#define REINS_SERVER_HTTP_H

#include "core/array.h"
#include "server/socket.h"

enum { BODY_BYTES_MAX = 32 << 20 };

/* Appends what is next to send, and may wait for it. Appending nothing ends the stream, and
 * returning false drops the connection. */
typedef bool (*http_source)(void *user, buffer *out);

/* One request, from its headers to the end of its response. */
typedef struct {
    const char *method, *path;
    char client[ADDRESS_BYTES_MAX];
    buffer body;
    int status;  /* 0 until there is a response */
    void *state; /* the handler's */

    /* The rest is for http.c. */
    struct http_listener *listener;
    struct MHD_Connection *connection;
    struct MHD_Response *response;
    size_t received, budgeted;
    http_source source;
    void *source_user;
    buffer unsent;
    size_t sent;
} http_call;

/* All are called on the connection's thread. A call without a response after `answer` is dropped.
 */
typedef struct {
    void (*begin)(void *user, http_call *call);     /* with the headers; it may respond at once */
    void (*overflow)(http_call *call, bool is_own); /* the body is too large, or all together are */
    void (*answer)(http_call *call);                /* with the whole body */
    void (*end)(http_call *call, bool was_delivered); /* always, after `begin` */
    void *user;
} http_handler;

typedef struct {
    const char *host;
    int32_t port, timeout_seconds, connections_max;
} http_settings;

typedef struct http_listener http_listener;

reins_status http_listen(http_settings settings, http_handler handler, http_listener **opened,
                         reins_error *error);

/* Drops the connections, and waits for their threads. Accepts NULL. */
void http_close(http_listener *self);

/* As in http://127.0.0.1:8080. */
const char *http_url(const http_listener *self);
bool http_is_local(const http_listener *self); /* whether it listens on loopback */

/* NULL if the request has none. */
const char *http_header(const http_call *call, const char *name);
const char *http_argument(const http_call *call, const char *name); /* in the query */

/* Whether the client has closed the connection. */
bool http_is_gone(const http_call *call);

/* These replace an earlier response. If memory runs out, there is none. */
void http_send(http_call *call, int status, const char *type, slice body);
void http_stream(http_call *call, const char *type, http_source source, void *user);

/* To the response. A value that would break out of its line is left out. */
void http_add_header(http_call *call, const char *name, const char *value);

#endif
