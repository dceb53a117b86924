#include "plan/prefill.h"

#include "core/error.h"
#include "core/slice.h"

#include <ctype.h>

enum { UNKNOWN = -1 };

/* ---- In a raw prompt ---- */

/* Spells what follows the last token that ends a turn. Returns false if memory runs out. */
static bool spell_last_turn(const reins_vocab *vocab, const token_list *prompt, buffer *out) {
    size_t first = prompt->count;
    while (first > 0 && !vocab_is(vocab, prompt->at[first - 1], REINS_PIECE_END)) {
        first--;
    }
    bool spelled = buffer_append(out, "", 0);
    for (size_t i = first; spelled && i < prompt->count; i++) {
        slice piece = vocab_text(vocab, prompt->at[i]);
        spelled = buffer_append(out, piece.bytes, piece.size);
    }
    return spelled;
}

/* Clients that write their own prompts may leave out a header's reasoning tags or line end. */
static int32_t bytes_after_header(const plan *made, slice turn) {
    const template_profile *profile = made->planner->profile;
    const reasoning_tags *tags = &made->compiled.rules.tags;
    if (!profile || profile->reply_header.count == 0) {
        return UNKNOWN;
    }
    slice header =
        header_before_tags(tags, (slice){profile->reply_header.at, profile->reply_header.count});
    slice name = slice_strip_end(header);
    slice reply = slice_after_last(turn, name);
    slice user = {profile->user_header.at, profile->user_header.count};
    if (!reply.bytes || (user.size > 0 && slice_contains(reply, user))) {
        return UNKNOWN;
    }
    for (size_t i = name.size; i < header.size && reply.size > 0 && *reply.bytes == header.bytes[i];
         i++) {
        reply = slice_from(reply, 1);
    }
    reply = reply_after_markup(tags, reply);
    return slice_is_white_space(reply) ? 0 : (int32_t)MIN(reply.size, INT32_MAX);
}

/* Takes a speaker's name off the start, as in "Seraphina:", with which clients open a reply. */
static slice skip_speaker(slice reply) {
    enum { NAME_BYTES_MAX = 64 };
    for (size_t i = 0; i < MIN(reply.size, NAME_BYTES_MAX); i++) {
        unsigned char byte = (unsigned char)reply.bytes[i];
        if (byte == ':' && i > 0) {
            return slice_from(reply, i + 1);
        }
        if (byte < 0x80 && !isalnum(byte) && !strchr(" '-_.", byte)) {
            break;
        }
    }
    return reply;
}

static slice last_bytes(slice text, int32_t count) {
    return slice_from(text, text.size - MIN(text.size, (size_t)count));
}

/* ---- Against the grammar ---- */

/* Reads the prefill as the generation will, but without the bans, which may be slow and have no
 * say. */
static reins_status try_prefill(plan *made, const reins_options *options, const token_list *prompt,
                                int32_t bytes, reins_error *error) {
    reins_rules rules = made->compiled.rules; /* both copies are shallow */
    reins_options settings = *options;
    rules.bans = (ban_rules){0};
    settings.number[OPT_prefill_bytes] = bytes;
    reins_generation *trial =
        reins_generation_new(&rules, &settings, prompt->at, (int32_t)prompt->count, error);
    reins_status status =
        trial ? reins_generation_use_grammar(trial, made->compiled.grammar, error) : error->status;
    if (status == REINS_OK) {
        status = reins_generation_explain(trial, error);
    }
    if (status == REINS_OK && made->chat.format &&
        !chat_prompt_split_call(&made->chat,
                                (size_t)reins_generation_stat(trial, "prefill_call_bytes"),
                                &options->texts[OPT_tool_call_tokens])) {
        status = error_memory(error);
    }
    reins_generation_free(trial);
    return status;
}

/* White space or a speaker's name at the start may be the grammar's, or the client's. */
static reins_status fit_grammar(plan *made, const reins_options *options, const token_list *prompt,
                                slice turn, int32_t *bytes, reins_error *error) {
    reins_status status = try_prefill(made, options, prompt, *bytes, error);
    slice reply = last_bytes(turn, *bytes);
    slice unnamed = made->is_chat ? reply : skip_speaker(reply);
    slice shorter[] = {slice_strip_start(reply), unnamed, slice_strip_start(unnamed)};
    bool has_whole = reply.size == (size_t)*bytes;
    for (size_t i = 0; has_whole && status == REINS_ERROR_INPUT && i < COUNT_OF(shorter); i++) {
        if (shorter[i].size < (size_t)*bytes) {
            *bytes = (int32_t)shorter[i].size;
            status = try_prefill(made, options, prompt, *bytes, error);
        }
    }
    return status;
}

static reins_status plan_one(plan *made, const reins_options *options, const token_list *prompt,
                             buffer *spelled, reins_error *error) {
    if (!spell_last_turn(made->planner->model->vocab, prompt, spelled)) {
        return error_memory(error);
    }
    slice turn = {spelled->at, spelled->count};
    int32_t bytes =
        options->given[OPT_prefill_bytes] ? options_int(options, OPT_prefill_bytes) : UNKNOWN;
    bool is_guessed = bytes == UNKNOWN && !made->is_chat;
    bytes = bytes == UNKNOWN && made->is_chat ? chat_prompt_prefill_bytes(&made->chat) : bytes;
    bytes = bytes == UNKNOWN ? bytes_after_header(made, turn) : bytes;
    if (bytes > 0 && made->compiled.grammar) {
        reins_error cause;
        reins_status status = fit_grammar(made, options, prompt, turn, &bytes, &cause);
        /* Where calls are optional, what only looks like one is text. */
        bool must_fit = !is_guessed && made->choice.kind != CONSTRAINT_CALLS;
        if (status == REINS_ERROR_MEMORY || (status != REINS_OK && must_fit)) {
            return error_set(error, status, "%s", cause.message);
        }
        bytes = status == REINS_OK ? bytes : UNKNOWN;
    } else if (bytes > 0 && is_guessed &&
               slice_is_white_space(skip_speaker(last_bytes(turn, bytes)))) {
        bytes = UNKNOWN; /* so that ^ is the first new byte */
    }
    return array_push(&made->prefill_bytes, bytes) ? REINS_OK : error_memory(error);
}

reins_status plan_prefill(plan *made, const reins_options *options, const token_list *prompt,
                          reins_error *error) {
    buffer spelled = {0};
    reins_status status = plan_one(made, options, prompt, &spelled, error);
    array_free(&spelled);
    return status;
}
