#include "chat/history.h"

#include "chat/call_text.h"
#include "chat/fields.h"
#include "chat/json_text.h"
#include "core/error.h"

typedef struct {
    const template_profile *profile;
    bool quotes;
    chat_request *out;
    chat_message open; /* waits for more of its role, if it has one */
    buffer text;       /* its content so far */
    bool takes_user;   /* it stands in for a user's message, so that the next one joins it */
    bool out_of_memory;
} arranger;

static void append_text(arranger *self, buffer *to, slice text) {
    self->out_of_memory |= !buffer_append(to, text.size > 0 ? text.bytes : "", text.size);
}

static slice keep(arranger *self, const buffer *text) {
    slice kept = {text->at ? text->at : "", text->count};
    self->out_of_memory |= !chat_request_keep_text(self->out, &kept);
    return kept;
}

static void flush(arranger *self) {
    if (self->open.role.bytes) {
        self->open.content = keep(self, &self->text);
        self->out_of_memory |= !array_push(&self->out->messages, self->open);
    }
    self->open = (chat_message){0};
    self->text.count = 0;
    self->takes_user = false;
}

static void add(arranger *self, chat_message message) {
    flush(self);
    self->out_of_memory |= !array_push(&self->out->messages, message);
}

/* Adds text to the open message of that role, or opens one. */
static void join(arranger *self, const char *role, const char *separator, slice text) {
    if (!text_is(self->open.role, role)) {
        flush(self);
        self->open.role = slice_of(role);
    } else {
        append_text(self, &self->text, slice_of(separator));
    }
    append_text(self, &self->text, text);
    self->takes_user = text_is(self->open.role, "user");
}

static slice quoted(arranger *self, slice content) {
    buffer marked = {0};
    self->out_of_memory |=
        self->quotes && !quoting_mark(&self->profile->controls, content, &marked);
    content = marked.count > 0 ? keep(self, &marked) : content;
    array_free(&marked);
    return content;
}

/* ---- Each role ---- */

/* What the template has no place for starts the user's next message, or becomes one. */
static void add_system(arranger *self, chat_message message) {
    const template_abilities *can = &self->profile->can;
    if (can->system_role && can->several_systems) {
        add(self, message);
    } else if (can->system_role && self->out->messages.count == 0) {
        bool is_first = !self->open.role.bytes;
        join(self, "system", "\n\n", message.content);
        self->open = is_first ? message : self->open;
    } else {
        join(self, "user", "\n\n", message.content);
    }
}

static void add_user(arranger *self, chat_message message) {
    message.content = quoted(self, message.content);
    if (self->takes_user) {
        join(self, "user", "\n", message.content);
        flush(self);
    } else {
        add(self, message);
    }
}

static void add_result(arranger *self, chat_message message) {
    message.content = quoted(self, message.content);
    if (self->profile->can.tool_results) {
        add(self, message);
    } else {
        join(self, "user", "\n", slice_of("<tool_response>"));
        join(self, "user", "\n", message.content);
        join(self, "user", "\n", slice_of("</tool_response>"));
    }
}

static void add_calling(arranger *self, chat_message message) {
    const template_profile *profile = self->profile;
    if (!profile->can.tool_calls) {
        buffer text = {0};
        append_text(self, &text, message.content);
        self->out_of_memory |= !call_text_write(&profile->markup->calls, &message, &text);
        message.content = keep(self, &text);
        message.call_count = 0;
        array_free(&text);
    } else if (!profile->can.reasoned_preamble && message.reasoning.size > 0) {
        message.content = slice_of("");
    }
    add(self, message);
}

/* ---- Calls and their results ---- */

/* A call that was cut off comes back in the history as it was sent. */
static reins_status mend_call(arranger *self, chat_call *call, size_t message, size_t index,
                              reins_error *error) {
    if (call->name.size == 0) {
        return error_input(error, "messages[%zu].tool_calls[%zu] needs a function.name", message,
                           index);
    }
    call->arguments = slice_is_white_space(call->arguments) ? slice_of("{}") : call->arguments;
    json_t *whole = json_text_read(call->arguments, 0, &(json_error_t){0});
    json_t *object = whole ? whole : json_text_read_cut(call->arguments);
    char *text = object && !whole ? json_dumps(object, 0) : NULL;
    bool is_object = json_is_object(object);
    if (text) {
        call->arguments = slice_of(text);
        self->out_of_memory |= !chat_request_keep_text(self->out, &call->arguments);
    }
    free(text);
    json_decref(object);
    return is_object ? REINS_OK
                     : error_input(error,
                                   "messages[%zu].tool_calls[%zu].function.arguments must be the "
                                   "text of a JSON object",
                                   message, index);
}

/* Fills `order` with the number of each call's result, or `count` for none. Returns false unless
 * that accounts for all results. */
static bool match_results(const chat_message *calling, const chat_message *results, size_t count,
                          size_t *order) {
    json_t *numbers = json_object();
    for (size_t i = 0; i < count; i++) {
        slice id = results[i].call_id.bytes ? results[i].call_id : slice_of("");
        (void)json_object_setn_new_nocheck(numbers, id.bytes, id.size, json_integer((json_int_t)i));
    }
    size_t matched = 0;
    for (size_t i = 0; i < calling->call_count; i++) {
        slice id = calling->calls[i].id;
        const json_t *number = id.bytes ? json_object_getn(numbers, id.bytes, id.size) : NULL;
        order[i] = number ? (size_t)json_integer_value(number) : count;
        matched += number && json_object_deln(numbers, id.bytes, id.size) == 0;
    }
    json_decref(numbers);
    return matched == count;
}

/* Many templates show no ids, so results go in the order of the calls. One that can't show several
 * calls at once gets them one by one, each with its result. */
static void add_exchange(arranger *self, chat_message calling, const chat_message *results,
                         size_t count) {
    const template_abilities *can = &self->profile->can;
    bool splits = can->tool_calls && !can->parallel_tool_calls;
    size_t *order = calloc(calling.call_count, sizeof *order);
    bool is_matched = order && match_results(&calling, results, count, order);
    self->out_of_memory |= !order;
    for (size_t i = 0; i < MAX(calling.call_count, count); i++) {
        if (i == 0 || (splits && i < calling.call_count)) {
            chat_message part =
                i == 0 ? calling : (chat_message){calling.role, .content = slice_of("")};
            part.calls = calling.calls + i;
            part.call_count = splits ? 1 : calling.call_count;
            add_calling(self, part);
        }
        size_t result = is_matched ? order[i] : i;
        if (result < count) {
            add_result(self, results[result]);
        }
    }
    free(order);
}

/* Moves `*index` on to the message's last result. */
static reins_status add_calls(arranger *self, const chat_request *request, size_t *index,
                              reins_error *error) {
    chat_message calling = request->messages.at[*index];
    chat_call *calls =
        chat_request_keep(self->out, calling.calls, calling.call_count * sizeof *calls);
    if (!(calling.calls = calls)) {
        return error_memory(error);
    }
    for (size_t i = 0; i < calling.call_count; i++) {
        TRY(mend_call(self, &calls[i], *index, i, error));
    }
    const chat_message *results = &request->messages.at[*index + 1];
    size_t count = 0;
    while (*index + 1 + count < request->messages.count && text_is(results[count].role, "tool")) {
        count++;
    }
    *index += count;
    if (!self->out_of_memory) {
        add_exchange(self, calling, results, count);
    }
    return REINS_OK;
}

/* ---- Templates that want the user and the assistant to take turns ---- */

static bool must_join(const arranger *self, const chat_message *first, const chat_message *next) {
    const template_abilities *can = &self->profile->can;
    return text_is(next->role, "user") &&
           (text_is(first->role, "user") ? !can->repeated_users
                                         : text_is(first->role, "tool") && !can->user_after_result);
}

/* Agents add notes as messages of the user's. Each joins the message that it may not follow. */
static void join_turns(arranger *self) {
    chat_message *all = self->out->messages.at;
    size_t count = self->out->messages.count;
    size_t kept = 0;
    for (size_t i = 0; i < count; kept++) {
        all[kept] = all[i++];
        if (i == count || !must_join(self, &all[kept], &all[i])) {
            continue;
        }
        self->text.count = 0;
        append_text(self, &self->text, all[kept].content);
        for (; i < count && must_join(self, &all[kept], &all[i]); i++) {
            append_text(self, &self->text, slice_of("\n\n"));
            append_text(self, &self->text, all[i].content);
        }
        all[kept].content = keep(self, &self->text);
    }
    self->out->messages.count = kept;
}

reins_status history_arrange(const chat_request *request, const template_profile *profile,
                             bool quotes, chat_request *out, reins_error *error) {
    if (request->messages.count == 0) {
        return error_input(error, "messages must be a list of at least one message");
    }
    arranger self = {.profile = profile, .quotes = quotes, .out = out};
    reins_status status = REINS_OK;
    for (size_t i = 0; status == REINS_OK && !self.out_of_memory && i < request->messages.count;
         i++) {
        chat_message message = request->messages.at[i];
        if (message.call_count > 0) {
            status = add_calls(&self, request, &i, error);
        } else if (text_is(message.role, "system")) {
            add_system(&self, message);
        } else if (text_is(message.role, "user")) {
            add_user(&self, message);
        } else {
            (text_is(message.role, "tool") ? add_result : add)(&self, message);
        }
    }
    flush(&self);
    join_turns(&self);
    array_free(&self.text);
    return status == REINS_OK && self.out_of_memory ? error_memory(error) : status;
}
