/* The back end's table of functions. */
#include "engine/llama/llama_backend.h"

#include "core/options.h"
#include "core/slice.h"
#include "engine/llama/builtin_formats.h"
#include "engine/llama/context.h"
#include "engine/llama/context_size.h"
#include "engine/llama/log.h"
#include "engine/llama/origin.h"
#include "engine/llama/projector.h"
#include "engine/llama/reproducible.h"
#include "engine/llama/rewinding.h"
#include "engine/llama/transfer.h"

#include <assert.h>
#include <stdio.h>

static reins_status tokenize(backend *self, slice text, unsigned how, cancel_check cancel,
                             token_list *tokens, reins_error *error) {
    return tokenizer_append(&((backend_state *)self)->tokenizer, text, how, cancel, tokens, error);
}

static void set_scales(backend *self, const adapter_scales *scales) {
    adapters_want(&((backend_state *)self)->adapters, scales);
}

static void fill_batch(struct llama_batch *batch, const batch_entry *entries, int32_t count) {
    batch->n_tokens = count;
    for (int32_t i = 0; i < count; i++) {
        batch->token[i] = entries[i].token;
        batch->pos[i] = entries[i].position;
        batch->n_seq_id[i] = 1;
        batch->seq_id[i][0] = entries[i].sequence;
        batch->logits[i] = (int8_t)entries[i].wants_logits;
    }
}

static reins_status decode_plainly(backend *self, const batch_entry *batch, int32_t count,
                                   reins_error *error) {
    enum { DECODED = 0, CACHE_FULL = 1, ABORTED = 2 };
    backend_state *state = (backend_state *)self;
    assert(count > 0 && count <= self->batch_size);
    TRY(adapters_apply(&state->adapters, state->context, error));
    fill_batch(&state->batch, batch, count);
    truncation_follow(&state->truncation, 0);
    log_forget();
    /* Only the CPU asks the abort callback, so on a GPU this check is what stops a long prompt. */
    switch (is_interrupted(state->interrupted) ? ABORTED
                                               : llama_decode(state->context, state->batch)) {
    case DECODED:
        llama_synchronize(state->context);
        truncation_follow(&state->truncation, count);
        state->has_pending_shift = false;
        head_observe(state->head, batch, count);
        return REINS_OK;
    case CACHE_FULL:
        return error_failed(error, "the context is full; raise -c");
    case ABORTED:
        return error_failed(error, "interrupted");
    default:
        return error_failed(error, "the model failed: %s", log_reason());
    }
}

static const float *plain_logits(backend *self, int32_t index) {
    backend_state *state = (backend_state *)self;
    return suppressed_mask(&state->model.suppressed, llama_get_logits_ith(state->context, index));
}

static reins_status decode(backend *self, const batch_entry *batch, int32_t count,
                           reins_error *error) {
    return self->is_reproducible
               ? padded_passes_decode(&((backend_state *)self)->passes, self, batch, count, error)
               : decode_plainly(self, batch, count, error);
}

static const float *logits(backend *self, int32_t index) {
    return self->is_reproducible ? padded_passes_logits(&((backend_state *)self)->passes, index)
                                 : plain_logits(self, index);
}

static const float *head_logits(backend *self, int32_t sequence, int32_t position,
                                const reins_token *tokens, int32_t count) {
    return head_guess(((backend_state *)self)->head, sequence, position, tokens, count);
}

static bool shift(backend *self, int32_t sequence, int32_t from, int32_t to) {
    head_forget(((backend_state *)self)->head, sequence);
    return transfer_shift(self, sequence, from, to);
}

static bool truncate_sequence(backend *self, int32_t sequence, int32_t length) {
    backend_state *state = (backend_state *)self;
    if (length == 0) {
        head_forget(state->head, sequence);
    }
    state->shared_cells[sequence] = MIN(state->shared_cells[sequence], length);
    return truncation_cut(&state->truncation, sequence, length);
}

static bool save(backend *self, int32_t sequence, int number) {
    return checkpoints_save(&((backend_state *)self)->checkpoints, sequence, number);
}

static bool restore(backend *self, int32_t sequence, int number, int32_t length) {
    backend_state *state = (backend_state *)self;
    truncation_follow(&state->truncation, 0);
    return checkpoints_restore(&state->checkpoints, sequence, number, length);
}

static void wipe(backend *self) {
    llama_memory_clear(llama_get_memory(((backend_state *)self)->context), true);
}

static void close_backend(backend *self) {
    backend_state *state = (backend_state *)self;
    llama_batch_free(state->batch);
    padded_passes_free(&state->passes);
    free(state->shared_cells);
    checkpoints_free(&state->checkpoints);
    projector_close(state);
    head_free(state->head);
    llama_free(state->context);
    adapters_free(&state->adapters);
    reins_vocab_free(state->vocab);
    pieces_free(&state->tokenizer.table);
    model_free(&state->model);
    free(state);
}

static slice text_of(const text_tokenizer *tokenizer, llama_token token) {
    return token == LLAMA_TOKEN_NULL ? slice_of("") : pieces_text(&tokenizer->table, token);
}

static infill_tokens infill_tokens_of(const struct llama_vocab *vocab) {
    _Static_assert(LLAMA_TOKEN_NULL == REINS_NO_TOKEN, "libllama's ids are taken as they are");
    infill_tokens found = {.prefix = llama_vocab_fim_pre(vocab),
                           .suffix = llama_vocab_fim_suf(vocab),
                           .middle = llama_vocab_fim_mid(vocab),
                           .bos = llama_vocab_bos(vocab),
                           .repository = llama_vocab_fim_rep(vocab),
                           .file = llama_vocab_fim_sep(vocab)};
    found.exist = found.prefix >= 0 && found.suffix >= 0 && found.middle >= 0;
    return found;
}

static void describe(backend_state *state) {
    const text_tokenizer *tokenizer = &state->tokenizer;
    const struct llama_model *model = state->model.llama;
    const char *source = metadata_chat_template(&state->model.metadata);
    const char *tool_source = llama_model_chat_template(model, "tool_use");
    state->table.format_chat = builtin_format_chat;
    state->table.chat = (chat_format){.source = slice_of(source ? source : ""),
                                      .tool_source = slice_of(tool_source ? tool_source : ""),
                                      .bos = text_of(tokenizer, llama_vocab_bos(tokenizer->vocab)),
                                      .eos = text_of(tokenizer, llama_vocab_eos(tokenizer->vocab))};
    state->table.facts = (model_facts){.vocab_type = llama_vocab_type(tokenizer->vocab),
                                       .trained_context = llama_model_n_ctx_train(model),
                                       .width = llama_model_n_embd(model),
                                       .parameters = (int64_t)llama_model_n_params(model),
                                       .bytes = (int64_t)llama_model_size(model)};
    /* The description is the architecture, the size and then the file type. */
    char description[128];
    llama_model_desc(model, description, sizeof description);
    (void)sscanf(description, "%63s %*s %63[^\n]", state->table.facts.architecture,
                 state->table.facts.file_type);
    state->table.adds_bos =
        llama_vocab_get_add_bos(tokenizer->vocab) && state->table.chat.bos.size > 0;
    state->table.infill = infill_tokens_of(tokenizer->vocab);
}

static reins_status open_vocabulary(backend_state *state, const llama_backend_request *request,
                                    reins_error *error) {
    TRY(model_load(&state->model, request, error));
    state->vocab =
        tokenizer_open(&state->tokenizer, llama_model_get_vocab(state->model.llama), error);
    if (!state->vocab) {
        return error->status;
    }
    state->table.vocab = state->vocab;
    describe(state);
    return REINS_OK;
}

/* libllama tries all parts of a batch in the cache before it computes the first. Under a sliding
 * window, trying a later part can drop for good the oldest tokens that an earlier one must see. */
static int32_t largest_batch(const backend_state *state) {
    uint32_t whole = llama_n_batch(state->context);
    uint32_t part = MAX(llama_n_ubatch(state->context), llama_n_seq_max(state->context));
    return (int32_t)(llama_model_n_swa(state->model.llama) > 0 ? MIN(whole, part) : whole);
}

static reins_status allocate_batch(backend_state *state, reins_error *error) {
    state->table.batch_size = largest_batch(state);
    struct llama_batch batch = state->batch = llama_batch_init(state->table.batch_size, 0, 1);
    state->shared_cells = calloc((size_t)state->table.sequence_count, sizeof *state->shared_cells);
    bool whole = state->shared_cells && batch.token && batch.pos && batch.n_seq_id &&
                 batch.seq_id && batch.logits;
    for (int32_t i = 0; whole && i < state->table.batch_size; i++) {
        whole = batch.seq_id[i] != NULL;
    }
    return whole ? REINS_OK : error_memory(error);
}

/* A GPU needs the whole of `-ub` to be busy, all the more with weights in host memory. A CPU gains
 * little past a hundred tokens or so, and would keep a new request, or Ctrl-C in a chat, waiting
 * for the rest. */
static int32_t chunk_size(const backend_state *state, const reins_options *options) {
    enum { CPU_CHUNK = 256 };
    int32_t whole = (int32_t)llama_n_ubatch(state->context);
    bool takes_whole = state->model.gpus.count > 0 || options->given[OPT_ubatch_size];
    return takes_whole ? whole : MIN(whole, CPU_CHUNK);
}

static void describe_batches(backend_state *state, const llama_backend_request *request) {
    const struct llama_model *model = state->model.llama;
    backend *table = &state->table;
    /* A recurrent state takes the same room at any length. */
    table->shares_context = state->is_unified && !llama_model_is_recurrent(model);
    table->splits_uneven = !table->shares_context || llama_model_is_hybrid(model);
    table->chunk_size = chunk_size(state, request->options);
    table->token_cost = model_token_cost(&state->model);
}

/* What follows from the way in which it takes tokens back. */
static reins_status describe_reuse(backend_state *state, const llama_backend_request *request,
                                   const struct llama_context_params *params, reins_error *error) {
    backend *table = &state->table;
    const reins_options *options = request->options;
    bool wants_same_bits = options_on(options, OPT_reproducible);
    /* A window's checkpoints hold keys, which a shift would leave behind. */
    bool saves_keys = state->truncation.window > 0 && table->free_depth < INT32_MAX;
    table->can_shift = !wants_same_bits && table->can_rewind && !saves_keys &&
                       llama_memory_can_shift(llama_get_memory(state->context));
    /* Later releases export only the window's cells of a sliding-window layer. */
    table->export_window = saves_keys ? 0 : state->truncation.window;
    TRY(wants_same_bits ? reproducible_prepare(state, params, error) : REINS_OK);
    return options->given[OPT_slot_save_path] ? origin_find(state, request, error) : REINS_OK;
}

static reins_status open_projector(backend_state *state, const llama_backend_request *request,
                                   const struct llama_context_params *params, reins_error *error) {
    reins_status status = request->projector_path ? projector_open(state, request->projector_path,
                                                                   request->options, params, error)
                                                  : REINS_OK;
    if (status != REINS_OK && request->can_lack_projector) {
        log_note("warning: going on without images: %s", error->message);
        return REINS_OK;
    }
    return status;
}

static reins_status open_whole(backend_state *state, const llama_backend_request *request,
                               reins_error *error) {
    struct llama_context_params params;
    TRY(context_read_options(request, &params, error));
    TRY(open_vocabulary(state, request, error));
    if (options_on(request->options, OPT_reproducible)) {
        TRY(reproducible_choose_kernels() ? REINS_OK : error_memory(error));
        reproducible_adapt_context(&state->model, &params);
    }
    TRY(open_projector(state, request, &params, error));
    TRY(adapters_load(&state->adapters, state->model.llama, request->options, error));
    state->table.sequence_count = (int32_t)params.n_seq_max;
    state->is_unified = params.kv_unified;
    if (params.kv_unified && !params.swa_full && llama_model_n_swa(state->model.llama) > 0 &&
        params.n_seq_max < MIN(llama_max_parallel_sequences(), params.n_batch)) {
        params.n_seq_max++; /* for checkpoints_keep_to_window */
    }
    int checkpoint_count = request->is_served ? CHECKPOINTS : REPLY_CHECKPOINTS;
    int64_t size = (int64_t)options_int(request->options, OPT_ctx_size) *
                   (request->is_size_each ? state->table.sequence_count : 1);
    state->table.context_size = (int32_t)MIN(size, INT32_MAX);
    TRY(context_open(&state->model, params, checkpoint_count, &state->table.context_size,
                     &state->context, error));
    state->table.free_memory =
        context_size_host_memory_left(&state->model, &params, state->table.context_size);
    TRY(adapters_apply(&state->adapters, state->context, error));
    TRY(head_open(&state->model, state->context, params, request, &state->head, error));
    state->table.head = state->head ? head_type(state->head) : DRAFT_NONE;
    TRY(allocate_batch(state, error));
    describe_batches(state, request);
    TRY(rewinding_prepare(state, &params, checkpoint_count, error));
    TRY(describe_reuse(state, request, &params, error));
    state->table.adapters = state->adapters.described;
    set_scales(&state->table, &state->table.adapters.scales);
    return REINS_OK;
}

reins_status llama_backend_open(const llama_backend_request *request, backend **opened,
                                reins_error *error) {
    reins_error unread;
    error = error ? error : &unread;
    backend_state *state = calloc(1, sizeof *state);
    if (!state) {
        return error_memory(error);
    }
    state->table = (backend){.tokenize = tokenize,
                             .set_scales = set_scales,
                             .decode = decode,
                             .logits = logits,
                             .head_logits = head_logits,
                             .truncate = truncate_sequence,
                             .save = save,
                             .restore = restore,
                             .copy = transfer_copy,
                             .shift = shift,
                             .state_size = transfer_state_size,
                             .export_state = transfer_export_state,
                             .import_state = transfer_import_state,
                             .wipe = wipe,
                             .close = close_backend};
    state->passes = (padded_passes){.decode = decode_plainly, .logits = plain_logits};
    state->interrupted = request->interrupted;
    log_start(request->note, options_on(request->options, OPT_verbose));
    reins_status status = request->vocab_only ? open_vocabulary(state, request, error)
                                              : open_whole(state, request, error);
    if (status != REINS_OK) {
        close_backend(&state->table);
        return status;
    }
    *opened = &state->table;
    return REINS_OK;
}
