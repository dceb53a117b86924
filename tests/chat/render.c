/* Renders whole conversations for tests/cli/test_templates.py, where `reins run` has one turn.
 *
 * Each line read is a JSON object: "template", "messages", and perhaps "tools", "variables", "bos",
 * "eos" and "ending". Each line written has "prompt" or "error". */
#include "chat/conversation.h"
#include "core/slice.h"

static slice text_at(const json_t *request, const char *key) {
    const json_t *text = json_object_get(request, key);
    return text ? (slice){json_string_value(text), json_string_length(text)} : slice_of("");
}

static json_t *answer(const json_t *request) {
    slice ending = text_at(request, "ending");
    conversation chat = {
        .messages = json_object_get(request, "messages"),
        .tools = json_object_get(request, "tools"),
        .variables = json_object_get(request, "variables"),
        .bos = text_at(request, "bos"),
        .eos = text_at(request, "eos"),
        .ending = slice_is_name(ending, slice_of("prefill"))  ? ENDING_PREFILL
                  : slice_is_name(ending, slice_of("closed")) ? ENDING_CLOSED
                                                              : ENDING_REPLY,
    };
    chat_template *template = NULL;
    buffer prompt = {0};
    reins_error error;
    bool rendered =
        template_compile("template", text_at(request, "template"), &template, &error) == REINS_OK &&
        conversation_render(&chat, template, &prompt, &error) == REINS_OK;
    json_t *result = rendered ? json_pack("{ss%}", "prompt", prompt.at, prompt.count)
                              : json_pack("{ss}", "error", error.message);
    template_free(template);
    array_free(&prompt);
    return result;
}

int main(void) {
    for (json_t *request;
         (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL));) {
        json_t *result = answer(request);
        if (json_dumpf(result, stdout, 0) != 0 || putchar('\n') == EOF || fflush(stdout) != 0) {
            return 1;
        }
        json_decref(result);
        json_decref(request);
    }
    return 0;
}
