#include "server/connections.h"

#include "core/array.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>

struct connection {
    connection *older, *newer;
    int descriptor;
    bool is_idle, is_closing;
};

void connections_init(connection_pool *self, int32_t wanted) {
    enum { OTHER_FILES = 32, SPARE = OTHER_FILES + CLOSING_CONNECTIONS_MAX };
    rlim_t needed = (rlim_t)wanted + SPARE;
    struct rlimit files = {needed, needed};
    (void)getrlimit(RLIMIT_NOFILE, &files);
    struct rlimit raised = {MIN(needed, files.rlim_max), files.rlim_max};
    if (raised.rlim_cur > files.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) {
        files = raised;
    }
    int32_t allowed = (int32_t)MIN(files.rlim_cur, needed) - SPARE;
    *self = (connection_pool){.lock = PTHREAD_MUTEX_INITIALIZER, .most = MAX(allowed, 1)};
}

void connections_free(connection_pool *self) {
    pthread_mutex_destroy(&self->lock);
}

static void unlist(connection_pool *self, connection *each) {
    if (each->is_idle) {
        *(each->older ? &each->older->newer : &self->oldest) = each->newer;
        *(each->newer ? &each->newer->older : &self->newest) = each->older;
        each->is_idle = false;
    }
}

static void list_as_newest(connection_pool *self, connection *each) {
    unlist(self, each);
    each->older = self->newest;
    each->newer = NULL;
    each->is_idle = true;
    *(self->newest ? &self->newest->newer : &self->oldest) = each;
    self->newest = each;
}

/* Closes idle connections until no more than `most` are open. The shutdown wakes each one's thread,
 * which does the rest. */
static void make_room(connection_pool *self, int32_t most) {
    while (self->open > most && self->oldest) {
        connection *closed = self->oldest;
        unlist(self, closed);
        closed->is_closing = true;
        self->open--;
        self->closing++;
        shutdown(closed->descriptor, SHUT_RDWR);
    }
}

connection *connections_add(connection_pool *self, int descriptor) {
    connection *added = calloc(1, sizeof *added);
    if (added) {
        added->descriptor = descriptor;
        pthread_mutex_lock(&self->lock);
        make_room(self, self->most - 1);
        self->open++;
        list_as_newest(self, added);
        bool is_behind = self->closing > CLOSING_CONNECTIONS_MAX / 4;
        pthread_mutex_unlock(&self->lock);
        if (is_behind) {
            /* Accepting outruns the closing threads, and past the limit it would reset clients. */
            (void)nanosleep(&(struct timespec){.tv_nsec = 20L * 1000 * 1000}, NULL);
        }
    }
    return added;
}

void connections_remove(connection_pool *self, connection *gone) {
    if (gone) {
        pthread_mutex_lock(&self->lock);
        unlist(self, gone);
        self->open -= !gone->is_closing;
        self->closing -= gone->is_closing;
        pthread_mutex_unlock(&self->lock);
        free(gone);
    }
}

void connections_mark_idle(connection_pool *self, connection *idle) {
    pthread_mutex_lock(&self->lock);
    if (idle && !idle->is_closing) {
        list_as_newest(self, idle);
    }
    pthread_mutex_unlock(&self->lock);
}

bool connections_mark_busy(connection_pool *self, connection *busy) {
    if (!busy) {
        return false;
    }
    pthread_mutex_lock(&self->lock);
    unlist(self, busy);
    make_room(self, self->most);
    bool has_room = !busy->is_closing && self->open <= self->most;
    pthread_mutex_unlock(&self->lock);
    return has_room;
}
