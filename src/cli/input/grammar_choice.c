#include "cli/input/grammar_choice.h"

#include "chat/schema.h"
#include "cli/input/text_file.h"
#include "cli/report.h"
#include "core/gbnf/gbnf.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *flag;
    option_id id;
    bool is_schema, is_file;
} source_option;

static const source_option source_options[] = {
    {"--grammar", OPT_grammar, false, false},
    {"--grammar-file", OPT_grammar_file, false, true},
    {"--json-schema", OPT_json_schema, true, false},
    {"--json-schema-file", OPT_json_schema_file, true, true},
};

/* Leaves `*given` alone if there is none. */
static reins_status find_given(const reins_options *options, const source_option **given,
                               reins_error *error) {
    for (size_t i = 0; i < COUNT_OF(source_options); i++) {
        const source_option *option = &source_options[i];
        if (options->given[option->id] && *given) {
            return error_input(error, "give either %s or %s, not both", (*given)->flag,
                               option->flag);
        }
        *given = options->given[option->id] ? option : *given;
    }
    return REINS_OK;
}

static slice source_of(const grammar_choice *self) {
    return (slice){self->source.at, self->source.count};
}

static reins_status reported(const grammar_choice *self, reins_status status, reins_error *error) {
    if (status != REINS_ERROR_INPUT) {
        return status;
    }
    if (self->from) {
        reins_error cause = *error;
        return cause.line > 0 ? error_input(error, "%s, line %d, column %d: %s", self->name,
                                            cause.line, cause.column, cause.message)
                              : error_input(error, "%s: %s", self->name, cause.message);
    }
    if (error->line > 0) {
        report_finding(stderr, self->name, error);
    } else {
        report("error: %s: %s", self->name, error->message);
    }
    return already_reported(error, status);
}

static reins_status load(grammar_choice *self, const source_option *given, const char *value,
                         reins_error *error) {
    self->name = given->is_file ? value : self->from ? option_table[given->id].name : given->flag;
    self->kind = given->is_schema ? CONSTRAINT_SCHEMA : CONSTRAINT_GBNF;
    if (given->is_file) {
        TRY(text_file_read(value, &self->source, error));
    } else if (!buffer_append(&self->source, value, strlen(value))) {
        return error_memory(error);
    }
    if (strspn(self->source.at, " \t\r\n") == self->source.count) {
        return error_input(error, "%s is empty", self->name);
    }
    return REINS_OK;
}

reins_status grammar_choice_read(grammar_choice *self, invocation *call, reins_error *error) {
    reins_options *options = call->options;
    const source_option *given = NULL;
    TRY(find_given(options, &given, error));
    if (!given) {
        return REINS_OK;
    }
    const char *value = options_text(options, given->id);
    self->from = call->preset.gave[given->id] ? &call->preset : NULL;
    TRY(load(self, given, value, error));
    reins_status status = (given->is_schema ? schema_check : gbnf_check)(source_of(self), error);
    if (status == REINS_ERROR_INPUT && !given->is_file && !self->from && access(value, F_OK) == 0) {
        return error_input(error, "%s takes the text itself; for the file %s, use %s-file",
                           given->flag, value, given->flag);
    }
    TRY(reported(self, status, error));
    return options_set(options, given->is_schema ? OPT_json_schema : OPT_grammar, source_of(self),
                       error);
}

reins_status grammar_choice_follow(grammar_choice *self, const exchange *chat, const preset *from,
                                   reins_error *error) {
    bool has_tools = chat->kind >= CONSTRAINT_CALLS;
    if (!has_tools && (self->name || chat->kind == CONSTRAINT_NONE)) {
        return REINS_OK;
    }
    self->name = has_tools ? "tools" : "response_format";
    self->from = from;
    self->kind = chat->kind;
    self->source.count = 0;
    return buffer_append(&self->source, chat->constraint.at, chat->constraint.count)
               ? REINS_OK
               : error_memory(error);
}

reins_status grammar_choice_compile(grammar_choice *self, const reins_vocab *vocab,
                                    reins_error *error) {
    if (!self->name) {
        return REINS_OK;
    }
    self->compiler = constraint_compiler_new(vocab);
    if (!self->compiler) {
        return error_memory(error);
    }
    reins_status status =
        constraint_compile(self->compiler, self->kind, source_of(self), &self->compiled, error);
    return reported(self, status, error);
}

void grammar_choice_free(grammar_choice *self) {
    if (self->compiled) {
        self->compiled->free(self->compiled);
    }
    constraint_compiler_free(self->compiler);
    array_free(&self->source);
}
