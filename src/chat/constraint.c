#include "chat/constraint.h"

#include "chat/schema.h"
#include "core/error.h"
#include "core/gbnf/gbnf.h"

#include <pthread.h>
#include <string.h>

struct constraint_compiler {
    const reins_vocab *vocab;
    pthread_mutex_t lock; /* held while one of these is made; after that it never changes */
    token_trie for_gbnf;
    schema_tokens *for_schemas, *for_calls;
};

constraint_compiler *constraint_compiler_new(const reins_vocab *vocab) {
    constraint_compiler *self = calloc(1, sizeof *self);
    if (!self || pthread_mutex_init(&self->lock, NULL) != 0) {
        free(self);
        return NULL;
    }
    self->vocab = vocab;
    return self;
}

void constraint_compiler_free(constraint_compiler *self) {
    if (self) {
        token_trie_free(&self->for_gbnf);
        schema_tokens_free(self->for_schemas);
        schema_tokens_free(self->for_calls);
        pthread_mutex_destroy(&self->lock);
        free(self);
    }
}

static reins_status build_trie(constraint_compiler *self, reins_error *error) {
    reins_status status = token_trie_build(&self->for_gbnf, self->vocab, error);
    if (status != REINS_OK) {
        token_trie_free(&self->for_gbnf);
        self->for_gbnf = (token_trie){0};
    }
    return status;
}

static reins_status prepare(constraint_compiler *self, constraint_kind kind, reins_error *error) {
    if (kind == CONSTRAINT_GBNF) {
        return self->for_gbnf.vocab ? REINS_OK : build_trie(self, error);
    }
    if (kind == CONSTRAINT_SCHEMA) {
        return self->for_schemas ? REINS_OK
                                 : schema_tokens_new(self->vocab, &self->for_schemas, error);
    }
    return self->for_calls ? REINS_OK
                           : schema_tokens_new_for_lark(self->vocab, &self->for_calls, error);
}

static reins_status compile_calls(const constraint_compiler *self, constraint_kind kind,
                                  slice source, grammar **compiled, reins_error *error) {
    grammar_scope scope = kind == CONSTRAINT_CALLS        ? GRAMMAR_OF_CALLS
                          : kind == CONSTRAINT_CALLS_ONLY ? GRAMMAR_OF_CALLS_ONLY
                                                          : GRAMMAR_OF_EITHER;
    reins_error cause;
    if (lark_compile(source, self->for_calls, scope, compiled, &cause) == REINS_OK) {
        return REINS_OK;
    }
    /* The lines after the reason quote a grammar that the user never saw. */
    const char *quoted = strstr(cause.message, " | ");
    return error_set(error, cause.status, "tools: their grammar can't be used: %.*s",
                     (int)(quoted ? (size_t)(quoted - cause.message) : strlen(cause.message)),
                     cause.message);
}

reins_status constraint_compile(constraint_compiler *self, constraint_kind kind, slice source,
                                grammar **compiled, reins_error *error) {
    *compiled = NULL;
    if (kind == CONSTRAINT_NONE) {
        return REINS_OK;
    }
    pthread_mutex_lock(&self->lock);
    reins_status status = prepare(self, kind, error);
    pthread_mutex_unlock(&self->lock);
    TRY(status);
    return kind == CONSTRAINT_GBNF
               ? gbnf_compile(source, &self->for_gbnf, GBNF_CACHE_BYTES, compiled, error)
           : kind == CONSTRAINT_SCHEMA ? schema_compile(source, self->for_schemas, compiled, error)
                                       : compile_calls(self, kind, source, compiled, error);
}
