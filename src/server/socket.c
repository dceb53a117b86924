#include "server/socket.h"

#include "core/error.h"
#include "core/slice.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* Outside Linux, POLLHUP is what reports the end of the other side's writing. */
#ifndef POLLRDHUP
#define POLLRDHUP POLLHUP
#endif

bool socket_is_closed(int descriptor) {
    return poll(&(struct pollfd){descriptor, .events = POLLRDHUP}, 1, 0) > 0;
}

void socket_name(const struct sockaddr *address, char name[ADDRESS_BYTES_MAX]) {
    socklen_t size =
        address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
    if (getnameinfo(address, size, name, ADDRESS_BYTES_MAX, NULL, 0, NI_NUMERICHOST) != 0) {
        memcpy(name, "?", sizeof "?");
    }
}

/* Returns false, with `errno` set, if it can't. */
static bool listen_at(listening_socket *self, const struct addrinfo *at) {
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } bound = {0};
    self->descriptor = socket(at->ai_family, at->ai_socktype, at->ai_protocol);
    if (self->descriptor < 0) {
        return false;
    }
    /* Connections inherit SO_KEEPALIVE, which finds clients whose machine has gone. */
    if (setsockopt(self->descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        setsockopt(self->descriptor, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int)) != 0 ||
        bind(self->descriptor, at->ai_addr, at->ai_addrlen) != 0 ||
        listen(self->descriptor, SOMAXCONN) != 0 ||
        getsockname(self->descriptor, &bound.any, &(socklen_t){sizeof bound}) != 0) {
        int reason = errno;
        close(self->descriptor);
        errno = reason;
        return false;
    }
    char name[ADDRESS_BYTES_MAX];
    socket_name(&bound.any, name);
    bool is_six = at->ai_family == AF_INET6;
    self->is_loopback = slice_starts_with(slice_of(name), "127.") || strcmp(name, "::1") == 0;
    (void)snprintf(self->url, sizeof self->url, is_six ? "http://[%s]:%d" : "http://%s:%d", name,
                   ntohs(is_six ? bound.six.sin6_port : bound.four.sin_port));
    return true;
}

reins_status socket_listen(listening_socket *self, const char *host, int32_t port,
                           reins_error *error) {
    char service[sizeof "-2147483648"];
    (void)snprintf(service, sizeof service, "%d", port);
    struct addrinfo *found;
    int fault = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (fault != 0) {
        return error_input(error, "--host takes an IP address or a host's name, not \"%.80s\": %s",
                           host, gai_strerror(fault));
    }
    /* A name such as localhost has several addresses, and clients try IPv4's if any. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *at = found->ai_next; at; at = at->ai_next) {
        chosen = chosen->ai_family != AF_INET && at->ai_family == AF_INET ? at : chosen;
    }
    reins_status status =
        listen_at(self, chosen)
            ? REINS_OK
            : error_failed(error, "can't listen on %.80s, port %d: %s; see --host and --port", host,
                           port, strerror(errno));
    freeaddrinfo(found);
    return status;
}
