#include "chat/conversation.h"

#include "chat/fields.h"
#include "core/error.h"

#include <ctype.h>
#include <time.h>

/* Follows a prefill through the template, to show where the prompt is to be cut. A template that
 * trims its messages takes the space away. */
#define PREFILL_MARK "REINS_PREFILL_ENDS_HERE"
static const char spaced_mark[] = PREFILL_MARK " ";

json_t *conversation_reasoning_of(const json_t *message) {
    static const char *const names[] = {"reasoning_content", "thinking", "reasoning"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_t *found = json_object_get(message, names[i]);
        if (found && !json_is_null(found)) {
            return found;
        }
    }
    return NULL;
}

/* A copy without null members, which templates would print as None, and with the reasoning under
 * both of the names that they read. */
static json_t *tidy_message(json_t *message) {
    json_t *tidy = json_object();
    json_t *reasoning = conversation_reasoning_of(message);
    bool whole = tidy && (!reasoning || json_object_set(tidy, "thinking", reasoning) == 0);
    const char *key;
    json_t *value;
    json_object_foreach(message, key, value) {
        whole = whole && (json_is_null(value) || json_object_set(tidy, key, value) == 0);
    }
    if (!whole || (reasoning && json_object_set(tidy, "reasoning_content", reasoning) != 0)) {
        json_decref(tidy);
        return NULL;
    }
    return tidy;
}

static reins_status add_messages(const json_t *given, json_t *messages, reins_error *error) {
    if (json_array_size(given) == 0) {
        return error_input(error, "a conversation needs a list of at least one message");
    }
    for (size_t i = 0; i < json_array_size(given); i++) {
        if (!json_is_object(json_array_get(given, i))) {
            return error_input(error, "message %zu is not an object", i + 1);
        }
        if (json_array_append_new(messages, tidy_message(json_array_get(given, i))) != 0) {
            return error_memory(error);
        }
    }
    return REINS_OK;
}

static reins_status append_mark(json_t *holder, const char *key, reins_error *error) {
    const json_t *text = json_object_get(holder, key);
    if (!json_is_string(text)) {
        return error_input(error, "the last message has no text to go on with");
    }
    json_t *marked =
        json_pack("s%+", json_string_value(text), json_string_length(text), spaced_mark);
    return json_object_set_new(holder, key, marked) == 0 ? REINS_OK : error_memory(error);
}

/* Of content in parts, it is the last text that goes on. */
static reins_status mark_content(json_t *message, reins_error *error) {
    if (!json_is_array(json_object_get(message, "content"))) {
        return append_mark(message, "content", error);
    }
    json_t *parts = json_deep_copy(json_object_get(message, "content"));
    if (json_object_set_new(message, "content", parts) != 0) {
        return error_memory(error);
    }
    size_t last = json_array_size(parts);
    while (last > 1 && !json_object_get(json_array_get(parts, last - 1), "text")) {
        last--;
    }
    return append_mark(json_array_get(parts, last - 1), "text", error);
}

static reins_status mark_reasoning(json_t *message, reins_error *error) {
    TRY(append_mark(message, "thinking", error));
    return append_mark(message, "reasoning_content", error);
}

static reins_status cut_at_mark(buffer *out, size_t start, reins_error *error) {
    slice prompt = {out->at + start, out->count - start};
    while (prompt.size > 0 && !slice_ends_with(prompt, PREFILL_MARK)) {
        prompt.size--;
    }
    if (prompt.size == 0) {
        return error_input(error, "the chat template leaves out the last message's text, so the "
                                  "model can't go on with it");
    }
    bool trims = prompt.bytes[prompt.size] != ' ';
    prompt.size -= strlen(PREFILL_MARK);
    while (trims && prompt.size > 0 && isspace((unsigned char)prompt.bytes[prompt.size - 1])) {
        prompt.size--;
    }
    out->count = start + prompt.size;
    out->at[out->count] = '\0';
    return REINS_OK;
}

static bool move_reasoning_to_parts(json_t *messages) {
    bool fits = true;
    for (size_t i = 0; fits && i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        json_t *reasoning = conversation_reasoning_of(message);
        json_t *content = json_object_get(message, "content");
        fits = !reasoning || !json_is_string(content) ||
               json_object_set_new(message, "content",
                                   json_pack("[{ss sO} {ss sO}]", "type", "thinking", "thinking",
                                             reasoning, "type", "text", "text", content)) == 0;
    }
    return fits;
}

/* Without these, Llama 3's template and some others tell the model a fixed date. */
static bool set_dates(json_t *context) {
    struct tm today;
    char day_first[64];
    char month_first[64];
    return localtime_r(&(time_t){time(NULL)}, &today) &&
           strftime(day_first, sizeof day_first, "%d %b %Y", &today) > 0 &&
           strftime(month_first, sizeof month_first, "%b %d %Y", &today) > 0 &&
           set_string(context, "date_string", slice_of(day_first)) &&
           set_string(context, "datetime", slice_of(month_first));
}

static reins_status fill_context(const conversation *self, json_t *context, reins_error *error) {
    if (json_object_get(self->variables, "messages")) {
        return error_input(error, "the chat template's variables can't replace \"messages\"");
    }
    json_t *messages = json_object_get(context, "messages");
    TRY(add_messages(self->messages, messages, error));
    json_t *last = json_array_get(messages, json_array_size(messages) - 1);
    TRY(self->ending == ENDING_PREFILL     ? mark_content(last, error)
        : self->ending == ENDING_REASONING ? mark_reasoning(last, error)
                                           : REINS_OK);
    if ((self->bos.size > 0 && !set_string(context, "bos_token", self->bos)) ||
        (self->eos.size > 0 && !set_string(context, "eos_token", self->eos))) {
        return error_input(error, "the model's BOS or EOS token is not UTF-8 text");
    }
    return (!self->reasoning_parts || move_reasoning_to_parts(messages)) && set_dates(context) &&
                   (!self->variables || json_object_update(context, self->variables) == 0)
               ? REINS_OK
               : error_memory(error);
}

reins_status conversation_render(const conversation *self, const chat_template *template,
                                 buffer *out, reins_error *error) {
    json_t *context = json_pack("{s[] sO? sn sb}", "messages", "tools", self->tools, "documents",
                                "add_generation_prompt", self->ending == ENDING_REPLY);
    size_t start = out->count;
    reins_status status = context ? fill_context(self, context, error) : error_memory(error);
    if (status == REINS_OK) {
        status = template_render(template, context, self->cancel, out, error);
    }
    if (status == REINS_OK &&
        (self->ending == ENDING_PREFILL || self->ending == ENDING_REASONING)) {
        status = cut_at_mark(out, start, error);
    }
    json_decref(context);
    return status;
}
