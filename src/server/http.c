#include "server/http.h"

#include "core/error.h"
#include "core/slice.h"
#include "server/connections.h"
#include "server/socket.h"

#include <microhttpd.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    /* Many clients read no response until they have sent all, so a refused body is read too. */
    DISCARDED_BYTES_MAX = 4 * BODY_BYTES_MAX,
    /* What all bodies together may hold, and all unsent replies, beyond a small share each. */
    SHARED_BYTES_MAX = 8 * BODY_BYTES_MAX,
    GRANTED_BYTES = 2 << 20,
    BLOCK_BYTES = 16 << 10,
    STACK_BYTES = 8 << 20, /* JSON is parsed by recursion, and some systems give a thread little */
};

struct http_listener {
    struct MHD_Daemon *daemon;
    http_handler handler;
    listening_socket socket;
    connection_pool connections;
    atomic_size_t body_bytes, reply_bytes; /* beyond their shares */
};

/* ---- Responses ---- */

static void respond(http_call *call, int status, const char *type, struct MHD_Response *response) {
    if (call->response) {
        MHD_destroy_response(call->response);
    }
    call->status = status;
    call->response = response;
    http_add_header(call, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    http_add_header(call, "X-Content-Type-Options", "nosniff");
}

void http_add_header(http_call *call, const char *name, const char *value) {
    if (call->response && value) {
        (void)MHD_add_response_header(call->response, name, value);
    }
}

void http_send(http_call *call, int status, const char *type, slice body) {
    respond(call, status, type,
            MHD_create_response_from_buffer(body.size, (void *)body.bytes, MHD_RESPMEM_MUST_COPY));
}

bool http_send_buffer(http_call *call, int status, const char *type, buffer *body) {
    buffer taken = *body;
    *body = (buffer){0};
    size_t charge = taken.count > GRANTED_BYTES ? taken.count - GRANTED_BYTES : 0;
    size_t before = atomic_fetch_add(&call->listener->reply_bytes, charge);
    if (charge > 0 && before > 0 && before + charge > SHARED_BYTES_MAX) {
        call->listener->reply_bytes -= charge;
        array_free(&taken);
        return false;
    }
    call->reply_charge += charge;
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback(taken.count, taken.at, free);
    if (!response) {
        array_free(&taken);
    }
    respond(call, status, type, response);
    return true;
}

static ssize_t read_stream(void *user, uint64_t position, char *out, size_t capacity) {
    (void)position;
    http_call *call = user;
    if (call->sent == call->unsent.count) {
        call->sent = call->unsent.count = 0;
        if (!call->source(call->source_user, &call->unsent)) {
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    }
    size_t size = MIN(capacity, call->unsent.count - call->sent);
    if (size == 0) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    memcpy(out, call->unsent.at + call->sent, size);
    call->sent += size;
    return (ssize_t)size;
}

void http_stream(http_call *call, const char *type, http_source source, void *user) {
    call->source = source;
    call->source_user = user;
    respond(
        call, MHD_HTTP_OK, type,
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_stream, call, NULL));
    http_add_header(call, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
    http_add_header(call, "X-Accel-Buffering", "no"); /* or nginx holds the events back */
}

/* ---- Requests ---- */

const char *http_header(const http_call *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

const char *http_argument(const http_call *call, const char *name) {
    return MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, name);
}

static int descriptor_of(struct MHD_Connection *open) {
    return MHD_get_connection_info(open, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static connection *entry_of(const http_call *call) {
    return MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
        ->socket_context;
}

/* libmicrohttpd itself would notice only two writes later. */
bool http_is_gone(const http_call *call) {
    return socket_is_closed(descriptor_of(call->connection));
}

static enum MHD_Result send_response(const http_call *call) {
    return call->response
               ? MHD_queue_response(call->connection, (unsigned)call->status, call->response)
               : MHD_NO;
}

static enum MHD_Result begin(http_call *call) {
    const http_handler *handler = &call->listener->handler;
    socket_name(
        MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        call->client);
    handler->begin(handler->user, call);
    const char *length = http_header(call, MHD_HTTP_HEADER_CONTENT_LENGTH);
    unsigned long long announced = length ? strtoull(length, NULL, 10) : 0;
    if (call->status == 0 && announced > BODY_BYTES_MAX) {
        handler->overflow(call, OVERFLOW_BODY);
    }
    bool skips_body = announced > DISCARDED_BYTES_MAX || http_header(call, MHD_HTTP_HEADER_EXPECT);
    return call->status != 0 && skips_body ? send_response(call) : MHD_YES;
}

void http_drop_body(http_call *call) {
    call->listener->body_bytes -= call->body_charge;
    call->body_charge = 0;
    array_free(&call->body);
    call->body = (buffer){0};
}

static enum MHD_Result receive(http_call *call, slice part) {
    connections_mark_idle(&call->listener->connections, entry_of(call));
    call->received += part.size;
    if (call->status != 0) {
        return call->received > DISCARDED_BYTES_MAX ? MHD_NO : MHD_YES;
    }
    size_t charged = call->received > GRANTED_BYTES ? part.size : 0;
    call->body_charge += charged;
    size_t before = atomic_fetch_add(&call->listener->body_bytes, charged);
    bool all_fit = before + charged <= SHARED_BYTES_MAX || charged == 0;
    if (call->received > BODY_BYTES_MAX || !all_fit ||
        !buffer_append(&call->body, part.bytes, part.size)) {
        http_drop_body(call);
        call->listener->handler.overflow(
            call, call->received > BODY_BYTES_MAX ? OVERFLOW_BODY : OVERFLOW_ALL_BODIES);
    }
    return MHD_YES;
}

static enum MHD_Result answer(http_call *call) {
    const http_handler *handler = &call->listener->handler;
    bool has_room = connections_mark_busy(&call->listener->connections, entry_of(call));
    if (call->status == 0 && has_room) {
        handler->answer(call);
    } else if (call->status == 0) {
        handler->overflow(call, OVERFLOW_CONNECTIONS);
    }
    http_drop_body(call);
    http_add_header(call, MHD_HTTP_HEADER_CONNECTION, has_room ? NULL : "close");
    return send_response(call);
}

static enum MHD_Result handle(void *user, struct MHD_Connection *open, const char *path,
                              const char *method, const char *version, const char *part,
                              size_t *part_size, void **state) {
    (void)version;
    http_call *call = *state;
    if (!call) {
        if (!(*state = call = malloc(sizeof *call))) {
            return MHD_NO;
        }
        *call = (http_call){.method = method, .path = path, .listener = user, .connection = open};
        return begin(call);
    }
    if (*part_size > 0) {
        slice received = {part, *part_size};
        *part_size = 0;
        return receive(call, received);
    }
    return answer(call);
}

static void complete(void *user, struct MHD_Connection *open, void **state,
                     enum MHD_RequestTerminationCode how) {
    (void)open;
    http_listener *self = user;
    http_call *call = *state;
    if (call) {
        self->handler.end(call, how == MHD_REQUEST_TERMINATED_COMPLETED_OK);
        if (call->response) {
            MHD_destroy_response(call->response);
        }
        http_drop_body(call);
        array_free(&call->unsent);
        self->reply_bytes -= call->reply_charge;
        connections_mark_idle(&self->connections, entry_of(call));
        free(call);
        *state = NULL;
    }
}

/* ---- The listener ---- */

static void track(void *user, struct MHD_Connection *open, void **entry,
                  enum MHD_ConnectionNotificationCode what) {
    connection_pool *pool = &((http_listener *)user)->connections;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        *entry = connections_add(pool, descriptor_of(open));
    } else {
        connections_remove(pool, *entry);
    }
}

static reins_status start(http_listener *self, http_settings settings, reins_error *error) {
    TRY(socket_listen(&self->socket, settings.host, settings.port, error));
    self->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        handle, self, MHD_OPTION_LISTEN_SOCKET, self->socket.descriptor,
        MHD_OPTION_NOTIFY_COMPLETED, complete, self, MHD_OPTION_NOTIFY_CONNECTION, track, self,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)settings.timeout_seconds,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)self->connections.most + CLOSING_CONNECTIONS_MAX,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_BYTES, MHD_OPTION_END);
    if (!self->daemon) {
        close(self->socket.descriptor);
        return error_failed(error, "libmicrohttpd can't start on %s", self->socket.url);
    }
    return REINS_OK;
}

reins_status http_listen(http_settings settings, http_handler handler, http_listener **opened,
                         reins_error *error) {
    http_listener *self = calloc(1, sizeof *self);
    if (!self) {
        return error_memory(error);
    }
    self->handler = handler;
    connections_init(&self->connections, settings.connections_max);
    reins_status status = start(self, settings, error);
    if (status != REINS_OK) {
        connections_free(&self->connections);
        free(self);
        return status;
    }
    *opened = self;
    return REINS_OK;
}

void http_close(http_listener *self) {
    if (self) {
        MHD_stop_daemon(self->daemon);
        connections_free(&self->connections);
        free(self);
    }
}

const char *http_url(const http_listener *self) {
    return self->socket.url;
}

bool http_is_local(const http_listener *self) {
    return self->socket.is_loopback;
}

int32_t http_connections_max(const http_listener *self) {
    return self->connections.most;
}
