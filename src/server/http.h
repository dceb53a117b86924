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
    size_t received;
    size_t body_charge, reply_charge; /* bytes, to what all calls share */
    http_source source;
    void *source_user;
    buffer unsent;
    size_t sent;
} http_call;

/* Why a request isn't taken. */
typedef enum { OVERFLOW_BODY, OVERFLOW_ALL_BODIES, OVERFLOW_CONNECTIONS } http_overflow;

/* All are called on the connection's thread. A call without a response after `answer` is dropped.
 */
typedef struct {
    void (*begin)(void *user, http_call *call); /* with the headers; it may respond at once */
    void (*overflow)(http_call *call, http_overflow why); /* in place of `answer` */
    void (*answer)(http_call *call);                      /* with the whole body */
    void (*end)(http_call *call, bool was_delivered);     /* always, after `begin` */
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
bool http_is_local(const http_listener *self);           /* whether it listens on loopback */
int32_t http_connections_max(const http_listener *self); /* fewer than asked, if files are short */

/* NULL if the request has none. */
const char *http_header(const http_call *call, const char *name);
const char *http_argument(const http_call *call, const char *name); /* in the query */

/* Whether the client has closed the connection. */
bool http_is_gone(const http_call *call);

/* Frees the body before the call ends. */
void http_drop_body(http_call *call);

/* These replace an earlier response. If memory runs out, there is none. */
void http_send(http_call *call, int status, const char *type, slice body);
void http_stream(http_call *call, const char *type, http_source source, void *user);

/* As http_send, but it takes the buffer and leaves it zeroed. Returns false, without a response, if
 * too many bytes of large replies wait for their clients already. */
bool http_send_buffer(http_call *call, int status, const char *type, buffer *body);

/* To the response. A value that would break out of its line is left out. */
void http_add_header(http_call *call, const char *name, const char *value);

#endif
