#include "core/bans/record.h"

#include <math.h>

bool ban_record_add(ban_record *self, rejection rejected) {
    /* A finite bias counts once, however often the token comes back. Each time is a new attempt. */
    for (size_t i = 0; isfinite(rejected.delta) && i < self->rejections.count; i++) {
        const rejection *old = &self->rejections.at[i];
        if (old->prefix == rejected.prefix && old->token == rejected.token) {
            rejected.delta = 0;
        }
    }
    return array_push(&self->rejections, rejected);
}

bool ban_record_pardon(ban_record *self, pardon granted) {
    if (!array_room(&self->pardons, 1)) {
        return false;
    }
    size_t place = self->pardons.count++;
    for (; place > 0 && self->pardons.at[place - 1].position > granted.position; place--) {
        self->pardons.at[place] = self->pardons.at[place - 1];
    }
    self->pardons.at[place] = granted;
    return true;
}

bool ban_record_lets_through(const ban_record *self, int32_t position, uint64_t prefix) {
    for (size_t i = self->pardons.count; i-- > 0 && self->pardons.at[i].position >= position;) {
        if (self->pardons.at[i].prefix == prefix) {
            return true;
        }
    }
    return false;
}

rejection_counts ban_record_count(const ban_record *self, uint64_t prefix) {
    rejection_counts counts = {0, 0};
    for (size_t i = 0; i < self->rejections.count; i++) {
        const rejection *old = &self->rejections.at[i];
        counts.attempts += old->prefix == prefix;
        counts.fallbacks += old->prefix == prefix && old->fallback;
    }
    return counts;
}

bool ban_record_adjust(const ban_record *self, uint64_t prefix, adjustment_list *out) {
    for (size_t i = 0; i < self->rejections.count; i++) {
        const rejection *old = &self->rejections.at[i];
        if (old->prefix == prefix && old->delta != 0 &&
            !array_push(out, (adjustment){old->token, old->delta, old->by, 0})) {
            return false;
        }
    }
    return true;
}

void ban_record_release(ban_record *self, int32_t length) {
    self->released = length;
    self->rewinds = 0;
    size_t kept = 0;
    for (size_t i = 0; i < self->rejections.count; i++) {
        if (self->rejections.at[i].position >= length) {
            self->rejections.at[kept++] = self->rejections.at[i];
        }
    }
    self->rejections.count = kept;
}

void ban_record_free(ban_record *self) {
    array_free(&self->rejections);
    array_free(&self->pardons);
}
