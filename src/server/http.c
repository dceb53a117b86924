#include "server/http.h"

#include "core/error.h"
#include "core/slice.h"
#include "server/socket.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* Many clients read no response until they have sent all, so a refused body is read too. */
    DISCARDED_BYTES_MAX = 4 * BODY_BYTES_MAX,
    /* What all bodies together may hold beyond a small share each, which is always granted. */
    SHARED_BYTES_MAX = 8 * BODY_BYTES_MAX,
    GRANTED_BYTES = 2 << 20,
    BLOCK_BYTES = 16 << 10,
    STACK_BYTES = 8 << 20, /* JSON is parsed by recursion, and some systems give a thread little */
};

struct http_listener {
    struct MHD_Daemon *daemon;
    http_handler handler;
    listening_socket socket;
    atomic_size_t budgeted;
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

/* libmicrohttpd itself would notice only two writes later. */
bool http_is_gone(const http_call *call) {
    int descriptor =
        MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    char byte;
    ssize_t size = recv(descriptor, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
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
        handler->overflow(call, true);
    }
    bool skips_body = announced > DISCARDED_BYTES_MAX || http_header(call, MHD_HTTP_HEADER_EXPECT);
    return call->status != 0 && skips_body ? send_response(call) : MHD_YES;
}

static void drop_body(http_call *call) {
    call->listener->budgeted -= call->budgeted;
    call->budgeted = 0;
    array_free(&call->body);
    call->body = (buffer){0};
}

static enum MHD_Result receive(http_call *call, slice part) {
    call->received += part.size;
    if (call->status != 0) {
        return call->received > DISCARDED_BYTES_MAX ? MHD_NO : MHD_YES;
    }
    size_t charged = call->received > GRANTED_BYTES ? part.size : 0;
    call->budgeted += charged;
    size_t before = atomic_fetch_add(&call->listener->budgeted, charged);
    bool all_fit = before + charged <= SHARED_BYTES_MAX || charged == 0;
    if (call->received > BODY_BYTES_MAX || !all_fit ||
        !buffer_append(&call->body, part.bytes, part.size)) {
        drop_body(call);
        call->listener->handler.overflow(call, call->received > BODY_BYTES_MAX);
    }
    return MHD_YES;
}

static enum MHD_Result handle(void *user, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *part,
                              size_t *part_size, void **state) {
    (void)version;
    http_call *call = *state;
    if (!call) {
        if (!(*state = call = malloc(sizeof *call))) {
            return MHD_NO;
        }
        *call =
            (http_call){.method = method, .path = path, .listener = user, .connection = connection};
        return begin(call);
    }
    if (*part_size > 0) {
        slice received = {part, *part_size};
        *part_size = 0;
        return receive(call, received);
    }
    if (call->status == 0) {
        call->listener->handler.answer(call);
    }
    return send_response(call);
}

static void complete(void *user, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode how) {
    (void)connection;
    http_call *call = *state;
    if (call) {
        ((http_listener *)user)->handler.end(call, how == MHD_REQUEST_TERMINATED_COMPLETED_OK);
        if (call->response) {
            MHD_destroy_response(call->response);
        }
        drop_body(call);
        array_free(&call->unsent);
        free(call);
        *state = NULL;
    }
}

/* ---- The listener ---- */

static reins_status start(http_listener *self, http_settings settings, reins_error *error) {
    TRY(socket_listen(&self->socket, settings.host, settings.port, error));
    self->daemon =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC,
                         0, NULL, NULL, handle, self, MHD_OPTION_LISTEN_SOCKET,
                         self->socket.descriptor, MHD_OPTION_NOTIFY_COMPLETED, complete, self,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)settings.timeout_seconds,
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)settings.connections_max,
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
    reins_status status = start(self, settings, error);
    if (status != REINS_OK) {
        free(self);
        return status;
    }
    *opened = self;
    return REINS_OK;
}

void http_close(http_listener *self) {
    if (self) {
        MHD_stop_daemon(self->daemon);
        free(self);
    }
}

const char *http_url(const http_listener *self) {
    return self->socket.url;
}

bool http_is_local(const http_listener *self) {
    return self->socket.is_loopback;
}
