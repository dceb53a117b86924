/* One turn in a chat format. libllama runs no Jinja: it recognises the model's template as one of
 * the formats that it has built in. */
#include "engine/llama/llama_backend.h"

#include "core/error.h"
#include "engine/llama/state.h"

reins_status llama_backend_chat_prompt(const backend *self, const char *system, const char *user,
                                       buffer *prompt, bool *applied, reins_error *error) {
    const loaded_model *model = &((const backend_state *)self)->model;
    const char *source = metadata_chat_template(&model->metadata);
    *applied = false;
    if (!source) {
        return REINS_OK;
    }
    const llama_chat_message turn[] = {{"system", system}, {"user", user}};
    const llama_chat_message *messages = system ? turn : turn + 1;
    size_t count = system ? 2 : 1;
    int32_t size = llama_chat_apply_template(source, messages, count, true, NULL, 0);
    if (size < 0) {
        return error_input(error,
                           "libllama doesn't know the chat template of %s; use --raw and write the "
                           "prompt in the model's format",
                           model->name);
    }
    if (!array_room(prompt, (size_t)size + 1)) {
        return error_memory(error);
    }
    llama_chat_apply_template(source, messages, count, true, prompt->at + prompt->count, size);
    prompt->count += (size_t)size;
    prompt->at[prompt->count] = '\0';
    *applied = true;
    return REINS_OK;
}
