#include "chat/template_profile.h"

#include "chat/call_sample.h"
#include "chat/template_choice.h"
#include "core/error.h"
#include "core/options.h"
#include "core/slice.h"

/* Sample chats. Each text is unique, to be found in the prompt. Mistral needs 9-character ids.
 */
#define USER "{\"role\":\"user\",\"content\":\"Question?\"}"
#define USER_IN_PARTS "{\"role\":\"user\",\"content\":[{\"type\":\"text\",\"text\":\"Question?\"}]}"
#define SYSTEM "{\"role\":\"system\",\"content\":\"Orders!\"}"
#define MORE_SYSTEM(text) "{\"role\":\"system\",\"content\":\"" text "\"}"
#define MORE_USER "{\"role\":\"user\",\"content\":\"Again?\"}"
#define REASONED_IN_PARTS                                                                          \
    "{\"role\":\"assistant\",\"content\":[{\"type\":\"thinking\",\"thinking\":\"Musing...\"},"     \
    "{\"type\":\"text\",\"text\":\"So.\"}]}"
#define REASONED "{\"role\":\"assistant\",\"content\":\"So.\",\"reasoning_content\":\"Musing...\"}"
#define ANSWERED "{\"role\":\"assistant\",\"content\":\"So.\"}"
#define CALL(id, arguments)                                                                        \
    "{\"id\":\"" id "\",\"type\":\"function\",\"function\":{\"name\":\"NAME\","                    \
    "\"arguments\":" arguments "}}"
#define CALLS(calls) "{\"role\":\"assistant\",\"content\":\"\",\"tool_calls\":[" calls "]}"
#define PREAMBLE(calls)                                                                            \
    "{\"role\":\"assistant\",\"content\":\"So.\",\"reasoning_content\":\"Musing...\","             \
    "\"tool_calls\":[" calls "]}"
#define RESULT(id)                                                                                 \
    "{\"role\":\"tool\",\"name\":\"NAME\",\"tool_call_id\":\"" id "\",\"content\":\"Outcome!\"}"
#define ONE_CALL(arguments) USER "," CALLS(CALL("123456789", arguments)) "," RESULT("123456789")
#define TWO_CALLS(arguments)                                                                       \
    USER "," CALLS(CALL("123456789", "{}") "," CALL("987654321", arguments)) "," RESULT(           \
        "123456789") "," RESULT("987654321")
#define AS_OBJECT "{\"KEY\":\"VALUE\"}"
#define AS_TEXT "\"{\\\"KEY\\\":\\\"VALUE\\\"}\""

#define TOOLS(parameter)                                                                           \
    "[{\"type\":\"function\",\"function\":{\"name\":\"NAME\",\"description\":\"Purpose.\","        \
    "\"parameters\":{\"type\":\"object\",\"required\":[\"KEY\"],\"properties\":"                   \
    "{\"KEY\":{\"description\":\"Any.\"," parameter "}}}}}]"

typedef struct {
    const template_profile *profile;
    const char *tools; /* or NULL */
    buffer prompt;     /* the last one; empty if the template refused */
    bool out_of_memory;
} prober;

static bool wrote(const prober *self, const char *text) {
    return self->prompt.count > 0 &&
           slice_contains((slice){self->prompt.at, self->prompt.count}, slice_of(text));
}

static bool shows(prober *self, const char *messages, const char *text) {
    conversation chat = {.messages = json_loads(messages, 0, NULL),
                         .tools = self->tools ? json_loads(self->tools, 0, NULL) : NULL,
                         .bos = self->profile->model->chat.bos,
                         .eos = self->profile->model->chat.eos};
    self->prompt.count = 0;
    self->out_of_memory |= !chat.messages || (self->tools && !chat.tools) ||
                           conversation_render(&chat, self->profile->template, &self->prompt,
                                               NULL) == REINS_ERROR_MEMORY;
    json_decref(chat.messages);
    json_decref(chat.tools);
    return wrote(self, text);
}

static void probe_messages(prober *with, template_abilities *can) {
    can->string_content = shows(with, "[" USER "]", "Question?");
    /* A template that expects a string may print the list as it is. */
    can->typed_content = shows(with, "[" USER_IN_PARTS "]", "Question?") &&
                         !wrote(with, "'Question?'") && !wrote(with, "\"Question?\"");
    can->string_content |= !can->typed_content;
    can->system_role =
        shows(with,
              can->string_content ? "[" SYSTEM "," USER "]"
                                  : "[{\"role\":\"system\",\"content\":[{\"type\":\"text\","
                                    "\"text\":\"Orders!\"}]}," USER_IN_PARTS "]",
              "Orders!");
    can->preserve_reasoning = shows(with, "[" USER "," REASONED "," USER "]", "Musing...");
    can->reasoning_parts = can->typed_content && !can->preserve_reasoning &&
                           shows(with, "[" USER "," REASONED_IN_PARTS "," USER "]", "Musing...");
    can->repeated_users = !can->string_content || shows(with, "[" USER "," MORE_USER "]", "Again?");
    can->several_systems =
        !can->string_content ||
        (shows(with,
               "[" SYSTEM "," MORE_SYSTEM("Second!") "," USER "," ANSWERED
                                                     "," MORE_SYSTEM("Third!") "," USER "]",
               "Orders!") &&
         wrote(with, "Second!") && wrote(with, "Third!"));
}

/* The last prompt from the question on, less `opened` if it starts with that. */
static const char *reply_in(const prober *self, const char *opened) {
    const char *found = self->prompt.count > 0 ? strstr(self->prompt.at, "Question?") : NULL;
    return !found ? "" : found + (slice_starts_with(slice_of(found), opened) ? strlen(opened) : 0);
}

static void probe_tools(prober *with, template_profile *self) {
    template_abilities *can = &self->can;
    with->tools = TOOLS("\"type\":\"integer\",\"enum\":[1,2],\"default\":1");
    can->any_default = shows(with, "[" USER "]", "Question?");
    with->tools = TOOLS("\"type\":[\"integer\",\"null\"]");
    can->null_type = shows(with, "[" USER "]", "Question?");
    with->tools = TOOLS("\"type\":\"string\"");
    can->tools = shows(with, "[" USER "]", "Purpose.");
    char *opened = strdup(reply_in(with, ""));
    with->out_of_memory |= !opened;
    can->object_arguments =
        shows(with, "[" ONE_CALL(AS_OBJECT) "]", "VALUE") && !wrote(with, "{'KEY'");
    can->tool_calls = can->object_arguments || shows(with, "[" ONE_CALL(AS_TEXT) "]", "VALUE");
    can->tool_results = wrote(with, "Outcome!");
    self->markup = call_sample_identify(reply_in(with, opened ? opened : ""));
    free(opened);
    can->parallel_tool_calls = shows(
        with, can->object_arguments ? "[" TWO_CALLS(AS_OBJECT) "]" : "[" TWO_CALLS(AS_TEXT) "]",
        "VALUE");
    /* Where calls go into the content, several results must be able to follow one message. */
    can->tool_results &= can->tool_calls || wrote(with, "Outcome!");
    can->user_after_result = can->repeated_users ||
                             shows(with,
                                   can->object_arguments ? "[" ONE_CALL(AS_OBJECT) "," MORE_USER "]"
                                                         : "[" ONE_CALL(AS_TEXT) "," MORE_USER "]",
                                   "Again?");
    can->reasoned_preamble =
        shows(with,
              can->object_arguments ? "[" USER "," PREAMBLE(CALL("123456789", AS_OBJECT)) "]"
                                    : "[" USER "," PREAMBLE(CALL("123456789", AS_TEXT)) "]",
              "Question?");
}

/* A template that writes no calls may still give its family away. */
static const known_markup *markup_by_sign(slice source) {
    for (const known_markup *row = known_markups; row < KNOWN_DEFAULT; row++) {
        if (row->template_sign && slice_contains(source, slice_of(row->template_sign))) {
            return row;
        }
    }
    return KNOWN_DEFAULT;
}

/* The start that two texts share, short of a tag that they share only a part of. */
static slice common_start(slice a, slice b) {
    size_t size = 0;
    size_t open_tag = SIZE_MAX;
    for (; size < MIN(a.size, b.size) && a.bytes[size] == b.bytes[size]; size++) {
        open_tag = a.bytes[size] == '<' ? size : a.bytes[size] == '>' ? SIZE_MAX : open_tag;
    }
    return (slice){a.bytes, MIN(size, open_tag)};
}

/* The header is what follows a user's turn both in a new reply and in an earlier one. */
static void probe_header(prober *with, template_profile *self) {
    slice question = slice_of("Question?");
    if (!self->can.string_content || !shows(with, "[" USER "]", question.bytes)) {
        return;
    }
    char *opened = strdup(reply_in(with, question.bytes));
    with->out_of_memory |= !opened;
    if (opened && shows(with, "[" USER "," ANSWERED "," USER "]", "So.")) {
        const reins_vocab *vocab = self->model->vocab;
        slice header = common_start(slice_of(opened), slice_of(reply_in(with, question.bytes)));
        for (size_t i = 0; i < vocab->ends.count; i++) {
            slice rest = slice_after_last(header, vocab_text(vocab, vocab->ends.at[i]));
            header = rest.bytes ? rest : header;
        }
        header = slice_strip_start(header);
        with->out_of_memory |= !buffer_append(&self->reply_header, header.bytes, header.size);
        slice after =
            slice_after_last((slice){with->prompt.at, with->prompt.count}, slice_of("So."));
        const char *next = strstr(after.bytes, question.bytes);
        after = slice_strip_end(
            slice_strip_start((slice){after.bytes, next ? (size_t)(next - after.bytes) : 0}));
        with->out_of_memory |= !buffer_append(&self->user_header, after.bytes, after.size);
    }
    free(opened);
}

static reins_status probe(template_profile *self, slice source, const reins_options *options,
                          reins_error *error) {
    self->is_stand_in = source.size == 0;
    bool is_chatml = self->is_stand_in || slice_is_name(source, slice_of("chatml"));
    source = is_chatml ? slice_of(chatml_template) : source;
    if (!buffer_append(&self->source, source.bytes, source.size) ||
        !quotable_tokens_find(&self->controls, self->model->vocab)) {
        return error_memory(error);
    }
    TRY(template_source_compile(source, options, self->model, &self->template, error));
    self->can.reasoning_effort = slice_contains(source, slice_of("reasoning_effort"));
    prober with = {.profile = self};
    probe_messages(&with, &self->can);
    probe_header(&with, self);
    probe_tools(&with, self);
    self->markup = self->can.tool_calls ? self->markup : markup_by_sign(source);
    array_free(&with.prompt);
    return with.out_of_memory ? error_memory(error) : REINS_OK;
}

static reins_status add_profile(slice source, const reins_options *options, const backend *model,
                                template_profile **made, reins_error *error) {
    if (!(*made = calloc(1, sizeof **made))) {
        return error_memory(error);
    }
    (*made)->model = model;
    return probe(*made, source, options, error);
}

reins_status template_profile_new(const reins_options *options, const backend *model,
                                  template_profile **made, reins_error *error) {
    template_profile *self = NULL;
    slice for_tools = model->chat.tool_source;
    slice source = template_source(options, model);
    bool has_own = !options->given[OPT_chat_template] && for_tools.size > 0;
    reins_status status =
        add_profile(has_own && source.size == 0 ? for_tools : source, options, model, &self, error);
    if (status == REINS_OK && has_own) {
        status = add_profile(for_tools, options, model, &self->for_tools, error);
    }
    if (status != REINS_OK) {
        template_profile_free(self);
        return status;
    }
    *made = self;
    return REINS_OK;
}

void template_profile_free(template_profile *self) {
    for (template_profile *next; self; self = next) {
        next = self->for_tools;
        template_free(self->template);
        array_free(&self->source);
        array_free(&self->reply_header);
        array_free(&self->user_header);
        quotable_tokens_free(&self->controls);
        free(self);
    }
}

slice template_profile_source(const template_profile *self) {
    return (slice){self->source.at, self->source.count};
}

json_t *template_profile_abilities(const template_profile *self) {
    const template_abilities *can = &self->can;
    return json_pack("{sb sb sb sb sb sb sb sb sb}", "supports_object_arguments",
                     can->object_arguments, "supports_parallel_tool_calls",
                     can->parallel_tool_calls, "supports_preserve_reasoning",
                     can->preserve_reasoning, "supports_reasoning_effort", can->reasoning_effort,
                     "supports_string_content", can->string_content, "supports_system_role",
                     can->system_role, "supports_tool_calls", can->tool_calls, "supports_tools",
                     can->tools, "supports_typed_content", can->typed_content);
}
