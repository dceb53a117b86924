#include "chat/chat_prompt.h"

#include "chat/fields.h"
#include "chat/history.h"
#include "chat/messages.h"
#include "chat/thinking.h"
#include "core/error.h"
#include "core/options.h"
#include "core/slice.h"

typedef struct {
    const template_profile *profile;
    const chat_request *request;
    reins_options *options;
    chat_request arranged;
    conversation chat; /* what the template gets */
    reins_error *error;
} renderer;

static reins_status keep(const renderer *from, buffer *to, slice text) {
    return buffer_append(to, text.bytes, text.size) ? REINS_OK : error_memory(from->error);
}

static reins_status add_tools(chat_prompt *self, renderer *from) {
    const template_profile *profile = from->profile;
    TRY(toolset_build(&self->tools, from->request, from->error));
    from->chat.tools = self->tools.shown;
    if (!self->tools.shown) {
        return REINS_OK;
    }
    if ((!profile->can.any_default && !toolset_rewrite(&self->tools, SPELL_DEFAULTS)) ||
        (!profile->can.null_type && !toolset_rewrite(&self->tools, DROP_NULL_TYPES))) {
        return error_memory(from->error);
    }
    if (self->tools.choice == CHOICE_NONE) {
        return REINS_OK;
    }
    self->format = profile->markup ? &profile->markup->calls : NULL;
    return self->format
               ? REINS_OK
               : error_input(from->error, "tools: the chat template writes calls in no format that "
                                          "Reins knows; start the server with another, from "
                                          "--chat-template-file");
}

/* ---- Reasoning ---- */

static reins_status find_tags(chat_prompt *self, const renderer *from) {
    reins_options *options = from->options;
    TRY(known_tags_adopt(options, template_profile_source(from->profile), from->error));
    slice closing = thinking_tags(options, from->profile->model->vocab);
    slice opening = {"", 0};
    if (closing.size > 0) {
        slice_split(&closing, ",", &opening);
    }
    self->splits_reasoning = !options_chose(options, OPT_reasoning_format, "none");
    self->inlines_reasoning =
        !self->splits_reasoning || options_chose(options, OPT_reasoning_format, "deepseek-legacy");
    TRY(keep(from, &self->opening, slice_trim(opening)));
    return keep(from, &self->closing, slice_trim(closing));
}

static reins_status settle(const renderer *from, option_id id, const char *value) {
    return options_chose(from->options, id, "auto")
               ? options_set(from->options, id, slice_of(value), from->error)
               : REINS_OK;
}

static bool scripts_name(const reins_options *options, slice tag) {
    const buffer *extra = &options->texts[OPT_extra_scripts].bytes;
    return slice_contains(options_slice(options, OPT_script), tag) ||
           (extra->count > 0 && slice_contains((slice){extra->at, extra->count}, tag));
}

/* Tells the generation where a chat's answer is. Some families write several blocks of reasoning,
 * and a script may open one. */
static reins_status set_answer_options(chat_prompt *self, const renderer *from) {
    reins_options *options = from->options;
    slice opening = {self->opening.at, self->opening.count};
    const known_markup *row =
        known_markup_with(opening, (slice){self->closing.at, self->closing.count});
    bool reasons_again = (row && row->headers[0].text) || scripts_name(options, opening);
    TRY(settle(from, OPT_reasoning_start, reasons_again ? "anywhere" : "first"));
    TRY(settle(from, OPT_stop_scope, "answer"));
    self->needs_answer = options_chose(options, OPT_stop_scope, "answer");
    row = options->given[OPT_dropped_tags] ? NULL : from->profile->markup;
    for (size_t i = 0; row && i < DROPPED_MAX && row->dropped[i]; i++) {
        slice tag = slice_of(row->dropped[i]);
        if (slice_contains((slice){self->text.at, self->text.count}, tag)) {
            TRY(options_set(options, OPT_dropped_tags, tag, from->error));
        }
    }
    return REINS_OK;
}

static reins_status add_variables(renderer *from) {
    slice effort = from->request->reasoning_effort;
    bool is_off = text_is(effort, "none");
    if (is_off) {
        TRY(options_set(from->options, OPT_reasoning, slice_of("off"), from->error));
    }
    TRY(thinking_read_variables(from->options, "chat_template_kwargs", &from->chat.variables,
                                from->error));
    return is_off || set_optional(from->chat.variables, "reasoning_effort", effort)
               ? REINS_OK
               : error_memory(from->error);
}

/* If the template ignores the switch that turns reasoning off, a budget of 0 does it. */
static void enforce_switch(const chat_prompt *self, const renderer *from) {
    if (options_chose(from->options, OPT_reasoning, "off") &&
        json_is_false(json_object_get(from->chat.variables, THINKING_SWITCH)) &&
        !thinking_is_switched(from->chat, from->profile->template,
                              (slice){self->text.at, self->text.count})) {
        thinking_forbid(from->options, from->profile->model->vocab);
    }
}

/* ---- How the prompt ends ---- */

/* Clients that have no field for reasoning write its tags into the prefill. */
static reins_status keep_prefill(chat_prompt *self, const renderer *from, slice reasoning,
                                 slice content) {
    if (reasoning.size == 0 && self->opening.count > 0 &&
        slice_starts_with(content, self->opening.at)) {
        reasoning = slice_from(content, self->opening.count);
        const char *end =
            memmem(reasoning.bytes, reasoning.size, self->closing.at, self->closing.count);
        size_t size = end ? (size_t)(end - reasoning.bytes) : reasoning.size;
        content = slice_from(reasoning, end ? size + self->closing.count : size);
        reasoning.size = size;
    }
    TRY(keep(from, &self->prefill_reasoning, reasoning));
    return keep(from, &self->prefill_text, content);
}

static reins_status choose_ending(chat_prompt *self, renderer *from) {
    chat_switch opens = from->request->opens_reply;
    chat_switch prefills = from->request->prefills;
    json_t *messages = from->chat.messages;
    size_t count = json_array_size(messages);
    const json_t *last = json_array_get(messages, count - 1);
    bool can_continue = string_is(member_of(last, "role"), "assistant") &&
                        array_last(&from->request->messages)->call_count == 0;
    if (prefills == SWITCH_ON && (opens == SWITCH_ON || !can_continue)) {
        return error_input(from->error, "continue_final_message needs a last message of the "
                                        "assistant's, no tool calls in it, and no "
                                        "add_generation_prompt");
    }
    from->chat.ending = opens == SWITCH_OFF ? ENDING_CLOSED : ENDING_REPLY;
    if (!can_continue || prefills == SWITCH_OFF ||
        (prefills == SWITCH_UNSET && !options_on(from->options, OPT_prefill_assistant))) {
        return REINS_OK;
    }
    slice content = string_of(member_of(last, "content"));
    slice reasoning = string_of(member_of(last, "reasoning_content"));
    continued_part part = from->request->continues;
    content.size = part == CONTINUE_REASONING && reasoning.size > 0 ? 0 : content.size;
    if (content.size == 0 && reasoning.size == 0 && count > 1) {
        from->chat.ending = ENDING_REPLY;
        json_array_remove(messages, count - 1);
        return REINS_OK;
    }
    bool in_reasoning = content.size == 0 && reasoning.size > 0 && part != CONTINUE_CONTENT;
    from->chat.ending = in_reasoning ? ENDING_REASONING : ENDING_PREFILL;
    return keep_prefill(self, from, reasoning, content);
}

static bool open_turn(chat_prompt *self, const renderer *from) {
    const known_markup *row = from->profile->markup;
    return !row || !row->turn_end || from->chat.ending != ENDING_REPLY ||
           !slice_ends_with((slice){self->text.at, self->text.count}, row->turn_end) ||
           buffer_append(&self->text, row->turn_start, strlen(row->turn_start));
}

static reins_status check_images(const chat_prompt *self, const renderer *from) {
    const image_list *images = &from->request->images;
    size_t given = 0;
    for (size_t i = 0; i < from->request->messages.count; i++) {
        given += images_count_marks(images, from->request->messages.at[i].content);
    }
    return images_count_marks(images, (slice){self->text.at, self->text.count}) >= given
               ? REINS_OK
               : error_input(from->error,
                             "the chat template leaves out a message that has an image");
}

static reins_status render(chat_prompt *self, renderer *from) {
    const template_profile *profile = from->profile;
    bool quotes = !options_on(from->options, OPT_message_special);
    TRY(history_arrange(from->request, profile, quotes, &from->arranged, from->error));
    if (!messages_for_template(&from->arranged, profile, from->chat.messages)) {
        return error_memory(from->error);
    }
    TRY(find_tags(self, from));
    TRY(add_variables(from));
    TRY(choose_ending(self, from));
    TRY(add_tools(self, from));
    if (!profile->can.string_content && !messages_wrap_in_parts(from->chat.messages)) {
        return error_memory(from->error);
    }
    TRY(conversation_render(&from->chat, profile->template, &self->text, from->error));
    enforce_switch(self, from);
    if (!open_turn(self, from) || (quotes && !quoting_unmark(&self->text, &self->cuts))) {
        return error_memory(from->error);
    }
    TRY(check_images(self, from));
    return set_answer_options(self, from);
}

reins_status chat_prompt_render(chat_prompt *self, const template_profile *profile,
                                const chat_request *request, reins_options *options,
                                cancel_check cancel, reins_error *error) {
    self->profile = profile->for_tools && request->tools.count > 0 ? profile->for_tools : profile;
    renderer from = {
        .profile = self->profile, .request = request, .options = options, .error = error};
    from.chat = (conversation){.messages = json_array(),
                               .bos = profile->model->chat.bos,
                               .eos = profile->model->chat.eos,
                               .reasoning_parts = self->profile->can.reasoning_parts,
                               .cancel = cancel};
    reins_status status = render(self, &from);
    json_decref(from.chat.messages);
    json_decref(from.chat.variables);
    chat_request_free(&from.arranged);
    return status;
}

void chat_prompt_free(chat_prompt *self) {
    array_free(&self->text);
    array_free(&self->cuts);
    toolset_free(&self->tools);
    array_free(&self->opening);
    array_free(&self->closing);
    array_free(&self->prefill_reasoning);
    array_free(&self->prefill_text);
    array_free(&self->prefill_call);
}

/* ---- Where the prefill stands in the text ---- */

static slice text_in(const buffer *text) {
    return (slice){text->count > 0 ? text->at : "", text->count};
}

/* Takes `end` off the text, with or without the white space that a template may trim. */
static bool strip_end(slice *text, slice end) {
    slice tries[] = {end, slice_strip_end(end), slice_strip_start(slice_strip_end(end))};
    for (const slice *each = tries; each < tries + COUNT_OF(tries); each++) {
        if (each->size <= text->size &&
            memcmp(text->bytes + text->size - each->size, each->bytes, each->size) == 0) {
            text->size -= each->size;
            return true;
        }
    }
    return false;
}

/* Takes a whole block of reasoning off, but for its opening tag. */
static bool strip_reasoning(const chat_prompt *self, slice *text) {
    slice rest = slice_strip_end(*text);
    if (strip_end(&rest, text_in(&self->closing))) {
        rest = slice_strip_end(rest);
    } else {
        rest = *text;
    }
    if (!strip_end(&rest, text_in(&self->prefill_reasoning))) {
        return false;
    }
    slice before = slice_strip_end(rest);
    if (self->opening.count == 0 || !strip_end(&before, text_in(&self->opening))) {
        return false;
    }
    *text = rest;
    return true;
}

int32_t chat_prompt_prefill_bytes(const chat_prompt *self) {
    slice before = text_in(&self->text);
    if (!strip_end(&before, text_in(&self->prefill_text))) {
        return -1;
    }
    if (self->prefill_reasoning.count > 0) {
        (void)strip_reasoning(self, &before); /* the template may have left it out */
    }
    return (int32_t)MIN(self->text.count - before.size, INT32_MAX);
}

/* Where the first tag of a call is in the text, or NULL. */
static const char *find_call_tag(const call_format *format, slice text) {
    const char *first = NULL;
    for (size_t i = 0; i < OPENINGS_MAX && format->openings[i].tag; i++) {
        const char *tag = format->openings[i].tag;
        const char *found = memmem(text.bytes, text.size, tag, strlen(tag));
        first = found && (!first || found < first) ? found : first;
    }
    return first;
}

bool chat_prompt_split_call(chat_prompt *self, size_t bytes, const string_list *tags) {
    /* Tokens may spell a few more bytes than the text has: a space after each special one. */
    enum { SPACES_MAX = 4 };
    slice text = text_in(&self->prefill_text);
    slice prompt = text_in(&self->text);
    text = slice_strip_end(prompt).size == prompt.size ? slice_strip_end(text) : text;
    slice call = slice_from(text, text.size - MIN(bytes, text.size));
    if (call.size == 0) {
        return true;
    }
    const char *tag = find_call_tag(self->format, call);
    if (tag && tag - call.bytes <= SPACES_MAX) {
        call = slice_from(call, (size_t)(tag - call.bytes));
    }
    for (size_t i = 0; i < string_list_count(tags); i++) {
        slice opening = slice_from(string_list_get(tags, i), self->format->leads);
        self->prefill_is_calling |= slice_contains(call, opening);
    }
    self->prefill_text.count = text.size - call.size;
    return buffer_append(&self->prefill_call, call.bytes, call.size);
}

bool chat_prompt_starts_call(const chat_prompt *self, slice text) {
    return find_call_tag(self->format, text) == text.bytes;
}
