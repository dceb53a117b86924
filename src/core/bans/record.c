#include "core/bans/record.h"

#include <math.h>
#include <string.h>

bool ban_record_has(const ban_record *self, uint64_t prefix, reins_token token) {
    for (size_t i = 0; i < self->rejections.count; i++) {
        if (self->rejections.at[i].prefix == prefix && self->rejections.at[i].token == token) {
            return true;
        }
    }
    return false;
}

bool ban_record_add(ban_record *self, rejection rejected) {
    /* A finite bias counts once, however often the token comes back. Each time is a new attempt. */
    if (isfinite(rejected.delta) && ban_record_has(self, rejected.prefix, rejected.token)) {
        rejected.delta = 0;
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

/* How many directives are for this position or an earlier one. */
static size_t directives_up_to(const ban_record *self, int32_t position) {
    size_t low = 0;
    size_t high = self->directives.count;
    if (high == 0 || self->directives.at[high - 1].position <= position) {
        return high;
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (self->directives.at[middle].position <= position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool ban_record_direct(ban_record *self, directive added, const reins_token *tokens) {
    added.first = (uint32_t)self->written.count;
    if (!array_room(&self->directives, 1) ||
        !token_list_append(&self->written, tokens, added.count)) {
        return false;
    }
    size_t place = directives_up_to(self, added.position);
    directive *at = self->directives.at + place;
    memmove(at + 1, at, (self->directives.count++ - place) * sizeof *at);
    *at = added;
    return true;
}

const directive *ban_record_directive(const ban_record *self, int32_t position, uint64_t prefix,
                                      unsigned kinds) {
    for (size_t i = directives_up_to(self, position);
         i-- > 0 && self->directives.at[i].position == position;) {
        const directive *each = &self->directives.at[i];
        if (each->prefix == prefix && (kinds >> each->kind & 1)) {
            return each;
        }
    }
    return NULL;
}

void ban_record_drop_directives(ban_record *self, int32_t position, uint64_t prefix) {
    for (const directive *found; (found = ban_record_directive(self, position, prefix, ~0U));) {
        size_t place = (size_t)(found - self->directives.at);
        memmove(self->directives.at + place, found + 1,
                (--self->directives.count - place) * sizeof *found);
    }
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
    array_free(&self->directives);
    array_free(&self->written);
}
