#include "chat/json_grammar.h"

#include "chat/call_grammar.h"
#include "chat/json_matcher.h"
#include "chat/rust/exports.h"
#include "chat/schema_keys.h"

#include <llguidance.h>
#include <pthread.h>

/* llguidance and the validator recurse along references, which only a schema's size bounds, and
 * Rust aborts on a full stack. Only the pages that are touched cost memory. */
enum { COMPILER_STACK_BYTES = 512 << 20 };

typedef struct {
    json_grammar *made;
    slice description;
    const schema_tokens *tokens;
    findings notes;
    reins_error error;
    reins_status status;
} compilation;

static void free_grammar(grammar *compiled) {
    json_grammar *self = (json_grammar *)compiled;
    llg_free_matcher(self->fresh);
    reply_schema_free(&self->schema);
    string_list_free(&self->keys);
    free(self);
}

/* llguidance's own limits are for keys in a fixed order and a single spelling. */
static LlgMatcher *new_matcher(const schema_tokens *tokens, const char *text) {
    LlgConstraintInit init;
    llg_constraint_init_set_defaults(&init, tokens);
    init.log_buffer_level = init.log_stderr_level = 0;
    init.limits.verbose_errors = false;
    init.limits.max_items_in_row = 100000;
    init.limits.step_max_items = 2000000;
    init.limits.initial_lexer_fuel = 20000000;
    init.limits.step_lexer_fuel = 10000000;
    init.limits.max_grammar_size = 2000000;
    return llg_new_matcher(&init, "lark", text);
}

static reins_status build(compilation *job, lark *text) {
    json_grammar *made = job->made;
    TRY(reply_schema_read(&made->schema, job->description, job->notes, &job->error));
    if (!schema_keys_list(job->description, &made->keys)) {
        return error_memory(&job->error);
    }
    made->table.keys = &made->keys;
    TRY(call_grammar_write(&made->schema, text));
    made->fresh = new_matcher(job->tokens, text->text.at);
    /* Some schemas that nothing satisfies show only in their first mask. */
    return llg_matcher_compute_mask(made->fresh) == 0
               ? REINS_OK
               : json_matcher_explain(made->fresh, REINS_ERROR_INPUT, &job->error);
}

static void *run_compiler(void *argument) {
    enum { GRAPH_BYTES_PER_BYTE = 24 }; /* of the description, for the schema as C holds it */
    compilation *job = argument;
    lark text = {.error = &job->error};
    job->status = build(job, &text);
    job->made->table.bytes = rust_bytes_held() + GRAPH_BYTES_PER_BYTE * job->description.size;
    array_free(&text.text);
    return NULL;
}

static bool run_on_large_stack(compilation *job) {
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) != 0) {
        return false;
    }
    bool started = pthread_attr_setstacksize(&attributes, COMPILER_STACK_BYTES) == 0 &&
                   pthread_create(&thread, &attributes, run_compiler, job) == 0;
    pthread_attr_destroy(&attributes);
    return started && pthread_join(thread, NULL) == 0;
}

static reins_status compile(compilation job, const reins_vocab *vocab, grammar_scope scope,
                            grammar **compiled, reins_error *error) {
    if (!(job.made = malloc(sizeof *job.made))) {
        return error_memory(error);
    }
    *job.made = (json_grammar){{json_matcher_start, free_grammar, .scope = scope}, .vocab = vocab};
    if (!run_on_large_stack(&job)) {
        job.status =
            error_set(&job.error, REINS_ERROR_MEMORY, "can't start a thread to compile the schema");
    }
    if (job.status == REINS_OK) {
        *compiled = &job.made->table;
        return REINS_OK;
    }
    free_grammar(&job.made->table);
    if (error) {
        *error = job.error;
    }
    return job.status;
}

reins_status json_grammar_compile(slice description, const reins_vocab *vocab,
                                  const schema_tokens *tokens, grammar_scope scope,
                                  grammar **compiled, reins_error *error) {
    return compile((compilation){.description = description, .tokens = tokens}, vocab, scope,
                   compiled, error);
}

/* Compiles it for a vocabulary of the 256 bytes. */
reins_status schema_check(slice source, findings notes, reins_error *error) {
    char bytes[256];
    reins_piece pieces[COUNT_OF(bytes) + 1] = {[COUNT_OF(bytes)] = {"", 0, REINS_PIECE_END}};
    for (size_t i = 0; i < COUNT_OF(bytes); i++) {
        bytes[i] = (char)i;
        pieces[i] = (reins_piece){&bytes[i], 1, 0};
    }
    reins_vocab *vocab = reins_vocab_new(pieces, COUNT_OF(pieces), NULL, NULL, error);
    schema_tokens *tokens = NULL;
    grammar *compiled = NULL;
    buffer text = {0};
    reins_status status = vocab ? schema_tokens_new(vocab, &tokens, error) : REINS_ERROR_MEMORY;
    if (status == REINS_OK) {
        status = reply_schema_describe(&(reply_schema_source){.answer = source}, &text, error);
    }
    if (status == REINS_OK) {
        compilation job = {.description = {text.at, text.count}, .tokens = tokens, .notes = notes};
        status = compile(job, vocab, GRAMMAR_OF_ANSWER, &compiled, error);
    }
    if (compiled) {
        compiled->free(compiled);
    }
    array_free(&text);
    schema_tokens_free(tokens);
    reins_vocab_free(vocab);
    return status;
}
