#include "server/feed.h"

bool feed_add_text(feed *self, fed_item item, slice text) {
    item.start = self->text.count;
    item.size = text.size;
    return buffer_append(&self->text, text.bytes, text.size) && array_push(&self->items, item);
}

bool feed_add_choices(feed *self, fed_item item, const reins_choice *choices, size_t count) {
    item.start = self->choices.count;
    item.size = count;
    if (!array_room(&self->choices, count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        self->choices.at[self->choices.count++] = choices[i];
    }
    return array_push(&self->items, item);
}

size_t feed_bytes(const feed *self) {
    return self->items.count * sizeof *self->items.at + self->text.count +
           self->choices.count * sizeof *self->choices.at;
}

void feed_empty(feed *self) {
    enum { KEPT_BYTES_MAX = 1 << 20 };
    if (feed_bytes(self) > KEPT_BYTES_MAX) {
        feed_free(self);
        *self = (feed){0};
    }
    self->items.count = self->text.count = self->choices.count = 0;
}

void feed_free(feed *self) {
    array_free(&self->items);
    array_free(&self->text);
    array_free(&self->choices);
}
