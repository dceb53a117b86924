/* The socket that the server listens on. */
#ifndef REINS_SERVER_SOCKET_H
#define REINS_SERVER_SOCKET_H

#include "reins.h"

#include <stdbool.h>
#include <sys/socket.h>

enum { ADDRESS_BYTES_MAX = 64 };

typedef struct {
    int descriptor;
    bool is_loopback;
    char url[ADDRESS_BYTES_MAX + sizeof "http://[]:65535"];
} listening_socket;

reins_status socket_listen(listening_socket *self, const char *host, int32_t port,
                           reins_error *error);

/* Whether the other side has closed the connection, even behind bytes that are still unread. */
bool socket_is_closed(int descriptor);

/* In numbers, without the port. */
void socket_name(const struct sockaddr *address, char name[ADDRESS_BYTES_MAX]);

#endif
