#include "core/words/turns.h"

#include "core/slice.h"

static bool append_counted(buffer *to, slice text) {
    if (!array_room(to, text.size + 1)) {
        return false;
    }
    for (size_t i = 0; i < text.size; i++) {
        to->at[to->count] = text.bytes[i];
        to->count += turn_counts_byte(text.bytes[i]);
    }
    return true;
}

bool turn_headers_compile(turn_headers *self, const reins_options *options,
                          const reasoning_tags *tags) {
    return append_counted(&self->reply,
                          header_before_tags(tags, options_slice(options, OPT_reply_header))) &&
           append_counted(&self->user, options_slice(options, OPT_user_header));
}

void turn_headers_free(turn_headers *self) {
    array_free(&self->reply);
    array_free(&self->user);
}

/* The offset of `header` between `from` and `limit`, or else `limit`. */
static size_t find_header(const buffer *text, size_t from, size_t limit, const buffer *header) {
    const char *found =
        header->count > 0 ? memmem(text->at + from, limit - from, header->at, header->count) : NULL;
    return found ? (size_t)(found - text->at) : limit;
}

static size_t find_answer(const reasoning_tags *tags, const buffer *text, size_t from, size_t end) {
    slice reply = {text->at + from, end - from};
    slice rest = tags->present ? slice_after_last(reply, tag_that_ends(tags, IN_REASONING)) : reply;
    return (size_t)(reply_after_markup(tags, rest.bytes ? rest : reply).bytes - text->at);
}

/* In the text since the last token that ends generation. A reply that runs to the prompt's end is
 * the one that is being written. */
static bool find_replies(const turn_headers *headers, const reasoning_tags *tags,
                         const buffer *text, size_t from, bool has_ended, turn_list *out) {
    size_t start = find_header(text, from, text->count, &headers->reply);
    while (start < text->count) {
        out->has_header = true;
        size_t body = start + headers->reply.count;
        size_t next = find_header(text, body, text->count, &headers->reply);
        size_t end = find_header(text, body, next, &headers->user);
        if ((end < text->count || has_ended) &&
            !array_push(&out->replies,
                        (reply_turn){start, find_answer(tags, text, body, end), end})) {
            return false;
        }
        start = next;
    }
    return true;
}

bool turns_find(const turn_headers *headers, const reasoning_tags *tags, const reins_vocab *vocab,
                const token_list *prompt, turn_list *out) {
    if (headers->reply.count == 0) {
        return true;
    }
    buffer text = {0};
    size_t from = 0;
    bool fits = array_room(&text, 1);
    for (size_t i = 0; fits && i < prompt->count; i++) {
        if (vocab_is(vocab, prompt->at[i], REINS_PIECE_END)) {
            fits = find_replies(headers, tags, &text, from, true, out);
            from = text.count;
        }
        fits = fits && append_counted(&text, vocab_text(vocab, prompt->at[i]));
    }
    fits = fits && find_replies(headers, tags, &text, from, false, out);
    array_free(&text);
    return fits;
}
