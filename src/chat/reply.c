#include "chat/reply.h"

#include "chat/call_ids.h"
#include "chat/call_reader.h"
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
    call_reader parser;
    ARRAY(call_id) ids;    /* of the calls that have been announced */
    size_t arguments_sent; /* of the last of those */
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

static json_t *call_as_json(const reply_reader *self, size_t index) {
    const tool_call *call = &self->parser.calls.at[index];
    return json_pack("{ss ss s{ss ss%}}", "id", self->ids.at[index].text, "type", "function",
                     "function", "name", call->name.at, "arguments", call->arguments.at,
                     call->arguments.count);
}

/* Takes `part` of the last call that was announced. */
static bool emit_call(reply_reader *self, json_t *part) {
    json_t *index = json_integer((json_int_t)self->ids.count - 1);
    bool numbered = json_object_set_new(part, "index", index) == 0;
    json_t *delta = json_pack("{s[o]}", "tool_calls", part);
    if (!numbered) {
        json_decref(delta);
    }
    return numbered && emit(self, delta);
}

static bool send_arguments(reply_reader *self) {
    const buffer *all = &self->parser.calls.at[self->ids.count - 1].arguments;
    size_t start = self->arguments_sent;
    self->arguments_sent = all->count;
    return start == all->count || !self->sink ||
           emit_call(self, json_pack("{s{ss%}}", "function", "arguments", all->at + start,
                                     all->count - start));
}

static bool send_calls(reply_reader *self) {
    bool sent = self->ids.count == 0 || send_arguments(self);
    while (sent && self->ids.count < self->parser.calls.count) {
        size_t index = self->ids.count;
        call_id id;
        self->arguments_sent = self->parser.calls.at[index].arguments.count;
        sent = call_id_draw(self->from->format->short_ids, &id) && array_push(&self->ids, id) &&
               (!self->sink || emit_call(self, call_as_json(self, index)));
    }
    return sent;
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
        if (part == REINS_PART_CALL && from->format) {
            return call_reader_feed(&self->parser, text) && send_calls(self);
        }
        return add(self, &self->content, text, from->format != NULL);
    }
}

bool reply_reader_finish(reply_reader *self) {
    slice rest = {"", 0};
    if (self->from->format && !(call_reader_finish(&self->parser, &rest) && send_calls(self))) {
        return false;
    }
    /* White space before a call only sets it off. */
    return add(self, &self->content, rest, false) &&
           (reply_reader_called(self) ||
            send_up_to(self, &self->content, self->content.text.count));
}

reply_reader *reply_reader_new(const exchange *from, delta_sink sink, void *user) {
    reply_reader *self = malloc(sizeof *self);
    if (!self) {
        return NULL;
    }
    *self = (reply_reader){.from = from,
                           .content = {.key = "content"},
                           .reasoning = {.key = "reasoning_content", .trims_next = true},
                           .parser = {.format = from->format, .tools = &from->tools}};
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
        call_reader_free(&self->parser);
        array_free(&self->ids);
        free(self);
    }
}

static bool set_channel(json_t *message, const channel *from) {
    return json_object_set_new(message, from->key, json_stringn(from->text.at, from->sent)) == 0;
}

/* As OpenAI has it, calls alone have no content. */
static bool set_calls(json_t *message, const reply_reader *self) {
    json_t *calls = json_array();
    bool whole = json_object_set_new(message, "tool_calls", calls) == 0 &&
                 (self->content.sent > 0 || json_object_set(message, "content", json_null()) == 0);
    for (size_t i = 0; whole && i < self->ids.count; i++) {
        whole = json_array_append_new(calls, call_as_json(self, i)) == 0;
    }
    return whole;
}

json_t *reply_reader_message(const reply_reader *self) {
    json_t *message = json_pack("{ss}", "role", "assistant");
    if (!set_channel(message, &self->content) ||
        (self->reasoning.sent > 0 && !set_channel(message, &self->reasoning)) ||
        (reply_reader_called(self) && !set_calls(message, self))) {
        json_decref(message);
        return NULL;
    }
    return message;
}

bool reply_reader_called(const reply_reader *self) {
    return self->ids.count > 0;
}
