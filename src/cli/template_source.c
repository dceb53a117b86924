#include "cli/template_source.h"

#include "cli/text_file.h"
#include "core/error.h"
#include "core/options.h"
#include "core/reasoning/known.h"
#include "core/slice.h"

static reins_status read_file(reins_options *options, const char *path, reins_error *error) {
    if (options->given[OPT_chat_template]) {
        return error_input(error, "give either --chat-template or --chat-template-file, not both");
    }
    buffer text = {0};
    reins_status status = text_file_read(path, &text, error);
    if (status == REINS_OK) {
        status = options_set(options, OPT_chat_template, (slice){text.at, text.count}, error);
    }
    array_free(&text);
    return status;
}

reins_status template_source_read(reins_options *options, reins_error *error) {
    const char *path = options_text(options, OPT_chat_template_file);
    TRY(path ? read_file(options, path, error) : REINS_OK);
    if (options->given[OPT_chat_template]) {
        chat_template *compiled = NULL;
        TRY(template_source_compile(options, NULL, &compiled, error));
        template_free(compiled);
    }
    return REINS_OK;
}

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
    slice asked = slice_trim(options_slice(options, OPT_reasoning_tokens));
    bool is_auto = !options->given[OPT_reasoning_tokens] || slice_is_name(asked, slice_of("auto"));
    const char *tags = is_auto ? known_tags_in_text(template_source(options, model)) : NULL;
    return tags ? options_set(options, OPT_reasoning_tokens, slice_of(tags), error) : REINS_OK;
}
