#include "chat/reply.h"

#include "core/slice.h"

/* One text of the message. */
typedef struct {
    const char *key;
    buffer text;
    size_t sent;     /* the rest is white space, which may yet be dropped */
    bool trims_next; /* white space that comes next is dropped */
} channel;

struct reply_reader {
    const exchange *from;
    delta_sink sink;
    void *user;
    channel content, reasoning;
    bool in_reasoning;
};

static bool emit(reply_reader *self, json_t *delta) {
    if (delta) {
        self->sink(self->user, delta);
    }
    json_decref(delta);
    return delta != NULL;
}

static bool send_up_to(reply_reader *self, channel *to, size_t end) {
    size_t start = to->sent;
    to->sent = end;
    return end == start || !self->sink ||
           emit(self, json_pack("{ss%}", to->key, to->text.at + start, end - start));
}

/* With `holds`, white space at the end waits for what follows it. */
static bool add(reply_reader *self, channel *to, slice text, bool holds) {
    while (to->trims_next && text.size > 0 && slice_is_white_space((slice){text.bytes, 1})) {
        text = slice_from(text, 1);
    }
    to->trims_next &= text.size == 0;
    size_t start = to->text.count;
    if (!buffer_append(&to->text, text.bytes, text.size)) {
        return false;
    }
    while (holds && text.size > 0 && slice_is_white_space(slice_from(text, text.size - 1))) {
        text.size--;
    }
    return text.size == 0 || send_up_to(self, to, start + text.size);
}

/* The tags are written from here, since the text may lack them: a prompt can open the block, and a
 * tag can be a hidden token. */
static bool set_reasoning(reply_reader *self, bool in_reasoning) {
    if (self->in_reasoning == in_reasoning) {
        return true;
    }
    self->in_reasoning = in_reasoning;
    const buffer *tag = in_reasoning ? &self->from->opening : &self->from->closing;
    if (self->from->inlines_reasoning) {
        return add(self, &self->content, (slice){tag->at, tag->count}, false);
    }
    self->content.trims_next = self->content.sent == 0;
    return true;
}

bool reply_reader_feed(reply_reader *self, slice text, reins_part part) {
    const exchange *from = self->from;
    if (text.size == 0) {
        return true;
    }
    if (!set_reasoning(self, part == REINS_PART_REASONING)) {
        return false;
    }
    switch (part) {
    case REINS_PART_REASONING:
        return (!from->splits_reasoning || add(self, &self->reasoning, text, true)) &&
               (!from->inlines_reasoning || add(self, &self->content, text, false));
    case REINS_PART_TAG:
        self->content.trims_next |= self->content.sent == 0 && !from->inlines_reasoning;
        return true;
    default:
        return add(self, &self->content, text, false);
    }
}

bool reply_reader_finish(reply_reader *self) {
    return send_up_to(self, &self->content, self->content.text.count);
}

reply_reader *reply_reader_new(const exchange *from, delta_sink sink, void *user) {
    reply_reader *self = malloc(sizeof *self);
    if (!self) {
        return NULL;
    }
    *self = (reply_reader){.from = from,
                           .content = {.key = "content"},
                           .reasoning = {.key = "reasoning_content", .trims_next = true}};
    slice reasoning = {from->begun_reasoning.at, from->begun_reasoning.count};
    slice answer = {from->begun_answer.at, from->begun_answer.count};
    if (!buffer_append(&self->content.text, "", 0) ||
        !reply_reader_feed(self, reasoning, REINS_PART_REASONING) ||
        !reply_reader_feed(self, answer, REINS_PART_ANSWER)) {
        reply_reader_free(self);
        return NULL;
    }
    self->content.sent = self->content.text.count;
    if (self->in_reasoning) {
        self->reasoning.sent = self->reasoning.text.count;
    }
    self->sink = sink;
    self->user = user;
    return self;
}

void reply_reader_free(reply_reader *self) {
    if (self) {
        array_free(&self->content.text);
        array_free(&self->reasoning.text);
        free(self);
    }
}

static bool set_channel(json_t *message, const channel *from) {
    return json_object_set_new(message, from->key, json_stringn(from->text.at, from->sent)) == 0;
}

json_t *reply_reader_message(const reply_reader *self) {
    json_t *message = json_pack("{ss}", "role", "assistant");
    if (!set_channel(message, &self->content) ||
        (self->reasoning.sent > 0 && !set_channel(message, &self->reasoning))) {
        json_decref(message);
        return NULL;
    }
    return message;
}

bool reply_reader_called(const reply_reader *self) {
    (void)self;
    return false;
}
