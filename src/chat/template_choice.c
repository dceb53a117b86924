#include "chat/template_choice.h"

#include "core/error.h"
#include "core/options.h"
#include "core/reasoning/known.h"
#include "core/slice.h"

slice template_source(const reins_options *options, const backend *model) {
    return model && !options->given[OPT_chat_template] ? model->chat.source
                                                       : options_slice(options, OPT_chat_template);
}

reins_status template_source_compile(const reins_options *options, const backend *model,
                                     chat_template **compiled, reins_error *error) {
    const char *path = options_text(options, OPT_chat_template_file);
    const char *name = path                                ? path
                       : options->given[OPT_chat_template] ? "--chat-template"
                                                           : "the model's chat template";
    slice source = template_source(options, model);
    /* Any text is valid Jinja, so these would silently take the place of the prompt: the name of
     * one of llama.cpp's built-in formats, a Go template, or a JSON file with a template inside. */
    if (!slice_contains(source, slice_of("messages"))) {
        return error_input(error,
                           "%s never uses \"messages\", so it is no Jinja chat template; give one "
                           "with --chat-template-file, or use --raw",
                           name);
    }
    if (slice_contains(source, slice_of("\"chat_template\":"))) {
        return error_input(error, "%s is JSON; give the template in it as plain text", name);
    }
    return template_compile(name, source, compiled, error);
}

reins_status template_source_set_tags(reins_options *options, const backend *model,
                                      reins_error *error) {
    return known_tags_adopt(options, template_source(options, model), error);
}
