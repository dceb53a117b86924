#include "server/delivery.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/slice.h"
#include "core/utf8.h"
#include "server/stats_json.h"

/* A connection with nothing to send is checked this often, and gets a keep-alive less often. */
enum { WATCH_MS = 100, KEEP_ALIVE_MS = 2000 };

enum { TURN_BYTES = 256 << 10 };

static bool has_failed(const completion *self) {
    return self->error.status != REINS_OK;
}

void completion_require(completion *self, bool had_memory) {
    if (!had_memory && !has_failed(self)) {
        (void)error_memory(&self->error);
    }
}

/* Accepts NULL for `text`. */
static void put(completion *self, const char *text) {
    completion_require(self, !text || buffer_append(self->out, text, strlen(text)));
}

void completion_emit(completion *self, json_t *event) {
    if (!self->streams) {
        json_decref(event);
        return;
    }
    size_t start = self->out->count;
    bool is_whole = self->format->framing->append(self->out, event);
    completion_require(self, is_whole);
    self->out->count = is_whole ? self->out->count : start;
}

static void emit_beside(completion *self, const choice_output *from, const char *key,
                        json_t *value) {
    json_t *event = self->format->blank(self, from);
    completion_require(self, json_object_set_new(event, key, value) == 0);
    completion_emit(self, event);
}

/* ---- Choices ---- */

bool delivery_add_choice(completion *self, const task *of) {
    choice_output *added = &self->choices.at[self->choices.count];
    *added = (choice_output){
        .index = (int32_t)self->choices.count++, .task = of, .probabilities = json_array()};
    if (self->plan.is_chat) {
        added->reader = reply_reader_new(&self->plan.chat);
    }
    return added->probabilities && buffer_append(&added->text, "", 0) &&
           (!self->plan.is_chat || added->reader);
}

void delivery_free(completion *self) {
    for (size_t i = 0; i < self->choices.count; i++) {
        choice_output *each = &self->choices.at[i];
        array_free(&each->text);
        array_free(&each->tokens);
        json_decref(each->probabilities);
        reply_reader_free(each->reader);
    }
    array_free(&self->choices);
    feed_free(&self->taken);
    json_decref(self->trace);
}

bool choice_has_called(const choice_output *done) {
    return done->task->outcome.finish == REINS_FINISH_STOP && done->reader &&
           reply_reader_message(done->reader).call_count > 0;
}

static bool goes_in_pieces(const completion *self) {
    return self->streams || self->format->sums_pieces;
}

static void send_piece(completion *self, choice_output *from) {
    self->format->piece(self, from);
    from->characters += utf8_length(from->text.at, from->text.count);
    from->text.count = from->labelled = from->tokens.count = 0;
    json_array_clear(from->probabilities);
}

static void take_text(completion *self, choice_output *to, slice text, reins_part part) {
    to->has_new_line |= memchr(text.bytes, '\n', text.size) != NULL;
    to->in_reasoning = part == REINS_PART_REASONING;
    completion_require(self, to->index > 0 ||
                                 generation_keys_add_text(self->http->server, &self->keyed, text));
    completion_require(self, buffer_append(&to->text, text.bytes, text.size) &&
                                 (!to->reader || reply_reader_feed(to->reader, text, part)));
}

static void watch_time_limit(completion *self, const choice_output *of) {
    if (self->time_limit_ms > 0) {
        self->first_token_at = self->first_token_at > 0 ? self->first_token_at : clock_ms();
        if (of->has_new_line && clock_ms() - self->first_token_at > self->time_limit_ms) {
            self->order.is_cut_short = true;
        }
    }
}

/* A token without text of its own, such as part of a character, goes out with the next event. */
static void take_token(completion *self, choice_output *to, const fed_item *item) {
    slice own = {to->text.at + to->labelled, to->text.count - to->labelled};
    to->labelled = to->text.count;
    to->released++;
    to->reasoning_tokens += to->in_reasoning;
    watch_time_limit(self, to);
    completion_require(self, array_push(&to->tokens, item->value));
    if (self->top_logprobs >= 0) {
        json_t *entry = token_logprobs_json(self, item->value, own,
                                            self->taken.choices.at + item->start, item->size);
        completion_require(self, json_array_append_new(to->probabilities, entry) == 0);
    }
    if (goes_in_pieces(self) &&
        (to->reader ? reply_reader_has_event(to->reader) : to->text.count > 0)) {
        send_piece(self, to);
    }
}

/* The end token and those of a stop string are no part of the text, and so have no probability. */
static void drop_unseen(choice_output *from) {
    for (size_t count;
         (count = json_array_size(from->probabilities)) > 0 &&
         token_logprobs_text_size(json_array_get(from->probabilities, count - 1)) == 0;) {
        json_array_remove(from->probabilities, count - 1);
    }
}

static void fail_with(completion *self, const outcome *ended) {
    if (ended->error.status != REINS_OK) {
        self->error = ended->error;
    } else if (ended->overflowed) {
        (void)http_request_refuse(self->http, REFUSED_UNREAD, &self->error,
                                  "too much of the stream went unread");
    } else {
        (void)http_request_refuse(self->http, REFUSED_UNAVAILABLE, &self->error, SHUTTING_DOWN);
    }
}

static void take_end(completion *self, choice_output *done) {
    self->unfinished--;
    completion_require(self, !done->reader ||
                                 reply_reader_finish(done->reader, done->task->outcome.finish));
    drop_unseen(done);
    if (goes_in_pieces(self)) {
        send_piece(self, done);
    }
    if (done->task->outcome.finish == REINS_FINISH_CANCELLED) {
        fail_with(self, &done->task->outcome);
    } else if (goes_in_pieces(self)) {
        self->format->end(self, done);
    }
}

/* ---- The trace ---- */

static void take_event(completion *self, const choice_output *from, slice json) {
    json_t *event = json_written_text(json);
    if (self->choices.count > 1) {
        json_t *read = json_written_read(event);
        json_decref(event);
        json_object_set_new(read, "index", json_integer(from->index));
        event = json_written(read);
    }
    completion_require(self, json_array_append_new(self->trace, event) == 0);
    if ((self->trace_bytes += json.size) > UNREAD_BYTES_MAX && !self->streams) {
        (void)error_input(&self->error, "trace: it is larger than %d MiB; ask for a stream",
                          UNREAD_BYTES_MAX >> 20);
    }
}

static void send_trace(completion *self, const choice_output *from) {
    emit_beside(self, from, "trace", self->trace);
    completion_require(self, (self->trace = json_array()) != NULL);
}

/* ---- The feed ---- */

static void take_item(completion *self, const fed_item *item, bool ends_run) {
    choice_output *to = &self->choices.at[item->task];
    if (item->kind == FED_TEXT) {
        take_text(self, to, feed_text(&self->taken, item), (reins_part)item->value);
    } else if (item->kind == FED_TOKEN) {
        take_token(self, to, item);
    } else if (item->kind == FED_EVENT) {
        take_event(self, to, feed_text(&self->taken, item));
        if (self->streams && ends_run) {
            send_trace(self, to);
        }
    } else if (item->kind == FED_PROGRESS) {
        emit_beside(self, to, "prompt_progress", progress_json(self, to, item));
    } else {
        take_end(self, to);
    }
}

/* Takes more output, after waiting a moment for some. A stream gets a limited amount in one turn,
 * since its events are many times the size of the feed. Returns false if the client has left. */
static bool take_feed(completion *self) {
    if (self->next_item == self->taken.items.count) {
        completion_require(self, scheduler_collect(&self->order, &self->taken, WATCH_MS));
        self->next_item = 0;
    }
    const fed_item *items = self->taken.items.at;
    size_t count = self->taken.items.count;
    while (self->next_item < count && !has_failed(self) &&
           !(self->streams && self->out->count >= TURN_BYTES)) {
        size_t i = self->next_item++;
        take_item(self, &items[i],
                  i + 1 == count || items[i + 1].kind != items[i].kind ||
                      items[i + 1].task != items[i].task);
    }
    return !http_is_gone(self->http->call);
}

static bool is_running(const completion *self) {
    return self->unfinished > 0 && !has_failed(self);
}

static void close_stream(completion *self) {
    if (has_failed(self)) {
        (self->format->fail ? self->format->fail
                            : completion_emit)(self, http_request_error(self->http, &self->error));
    } else if (self->format->close) {
        self->format->close(self);
    }
    put(self, self->format->framing->end);
    self->is_closed = true;
}

static void keep_alive(completion *self) {
    if (self->format->framing->keep_alive) {
        put(self, self->format->framing->keep_alive);
    } else {
        completion_emit(self, self->format->blank(self, &self->choices.at[0]));
    }
}

static bool stream_more(void *user, buffer *out) {
    completion *self = user;
    self->out = out;
    for (size_t i = 0; !self->is_open && self->format->open && i < self->choices.count; i++) {
        self->format->open(self, &self->choices.at[i]);
    }
    self->is_open = true;
    for (double since = clock_ms(); out->count == 0 && !self->is_closed;) {
        if (!take_feed(self)) {
            return false;
        }
        if (!is_running(self)) {
            close_stream(self);
        } else if (out->count == 0 && clock_ms() - since >= (double)KEEP_ALIVE_MS) {
            keep_alive(self);
        }
    }
    return true;
}

reins_status delivery_begin(completion *self, reins_error *error) {
    if (self->streams) {
        http_stream(self->http->call, self->format->framing->content_type, stream_more, self);
        return REINS_OK;
    }
    while (is_running(self)) {
        if (!take_feed(self)) {
            return REINS_OK;
        }
    }
    if (has_failed(self)) {
        *error = self->error;
        return error->status;
    }
    json_t *reply = self->format->whole(self);
    if (self->order.traces) {
        json_object_set(json_is_array(reply) ? json_array_get(reply, 0) : reply, "trace",
                        self->trace);
    }
    return http_request_send(self->http, reply, error);
}
