#include "engine/sequence.h"

#include <string.h>

void sequence_free(input_sequence *self) {
    array_free(&self->cells);
    array_free(&self->media);
    array_free(&self->scales);
}

bool sequence_reserve(input_sequence *self, const input_sequence *like) {
    return array_reserve(&self->cells, like->cells.count) &&
           array_reserve(&self->media, like->media.count) &&
           adapter_scales_reserve(&self->scales, &like->scales);
}

void sequence_assign(input_sequence *self, const input_sequence *from) {
    adapter_scales_assign(&self->scales, &from->scales);
    self->cells.count = 0;
    (void)token_list_append(&self->cells, from->cells.at, from->cells.count); /* it has room */
    for (self->media.count = 0; self->media.count < from->media.count; self->media.count++) {
        self->media.at[self->media.count] = from->media.at[self->media.count];
    }
}

bool sequence_add_media(input_sequence *self, media_span span) {
    span.start = sequence_length(self);
    if (!array_room(&self->cells, (size_t)span.cells) || !array_push(&self->media, span)) {
        return false;
    }
    for (int32_t i = 0; i < span.cells; i++) {
        self->cells.at[self->cells.count++] = MEDIA_CELL;
    }
    return true;
}

bool sequence_text(const input_sequence *self, token_list *out) {
    int32_t from = 0;
    for (size_t i = 0; i < self->media.count; i++) {
        const media_span *span = &self->media.at[i];
        if (!token_list_append(out, self->cells.at + from, (size_t)(span->start - from))) {
            return false;
        }
        from = span->start + span->cells;
    }
    return token_list_append(out, self->cells.at + from, (size_t)(sequence_length(self) - from));
}

int32_t sequence_position(const input_sequence *self, int32_t index) {
    int32_t position = index;
    for (size_t i = 0; i < self->media.count && self->media.at[i].start < index; i++) {
        position += self->media.at[i].positions - self->media.at[i].cells;
    }
    return position;
}

int32_t sequence_boundary(const input_sequence *self, int32_t length) {
    for (size_t i = 0; i < self->media.count && self->media.at[i].start < length; i++) {
        if (length < self->media.at[i].start + self->media.at[i].cells) {
            return self->media.at[i].start;
        }
    }
    return length;
}

void sequence_truncate(input_sequence *self, int32_t length) {
    self->cells.count = (size_t)sequence_boundary(self, length);
    while (self->media.count > 0 && array_last(&self->media)->start >= sequence_length(self)) {
        self->media.count--;
    }
}

void sequence_remove(input_sequence *self, int32_t from, int32_t to) {
    memmove(self->cells.at + from, self->cells.at + to,
            (self->cells.count - (size_t)to) * sizeof *self->cells.at);
    self->cells.count -= (size_t)(to - from);
}

const media_span *sequence_next_media(const input_sequence *self, int32_t index) {
    for (size_t i = 0; i < self->media.count; i++) {
        if (self->media.at[i].start >= index) {
            return &self->media.at[i];
        }
    }
    return NULL;
}

int32_t sequence_common_length(const input_sequence *a, const input_sequence *b) {
    if (!adapter_scales_equal(&a->scales, &b->scales)) {
        return 0;
    }
    int32_t limit = MIN(sequence_length(a), sequence_length(b));
    int32_t same = 0;
    while (same < limit && a->cells.at[same] == b->cells.at[same]) {
        same++;
    }
    /* The cells of all media look alike. Up to `same`, both have their spans in the same places. */
    for (size_t i = 0; i < a->media.count && a->media.at[i].start < same; i++) {
        const media_span *ours = &a->media.at[i];
        if (ours->hash != b->media.at[i].hash || ours->cells != b->media.at[i].cells) {
            return ours->start;
        }
    }
    return same;
}
