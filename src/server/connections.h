/* The open connections. When there are as many as there may be, the one that has waited longest for
 * its client is closed to make room. Any thread may use it. */
#ifndef REINS_SERVER_CONNECTIONS_H
#define REINS_SERVER_CONNECTIONS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Beyond the cap, there is room for this many that are being closed or turned away. */
enum { CLOSING_CONNECTIONS_MAX = 32 };

typedef struct connection connection;

typedef struct {
    pthread_mutex_t lock;
    connection *oldest, *newest; /* of those that wait for their clients */
    int32_t open, most;          /* without those that are being closed */
    int32_t closing;             /* shut down, and not yet removed */
} connection_pool;

/* Raises the process's limit on files for `wanted` connections. If the system allows fewer, `most`
 * is lower. */
void connections_init(connection_pool *self, int32_t wanted);
void connections_free(connection_pool *self);

/* A new connection waits for its client. NULL if memory runs out, which the other functions accept.
 * It is to be removed before its descriptor is closed. */
connection *connections_add(connection_pool *self, int descriptor);
void connections_remove(connection_pool *self, connection *gone);

/* It waits for its client from now on: for a request, or for more of one. */
void connections_mark_idle(connection_pool *self, connection *idle);

/* It has a whole request to answer. Returns false if there is no room for it. */
bool connections_mark_busy(connection_pool *self, connection *busy);

#endif
