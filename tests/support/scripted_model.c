#include "support/scripted_model.h"

#include "core/error.h"

static scripted_model *model_of(backend *table) {
    return (scripted_model *)table;
}

static reins_status tokenize(backend *table, slice text, unsigned how, cancel_check cancel,
                             token_list *tokens, reins_error *error) {
    (void)how;
    TRY(cancel_poll(cancel, error));
    return vocab_spell(table->vocab, text, tokens, error);
}

static void check_shared_context(const scripted_model *self) {
    size_t total = 0;
    for (int32_t i = 0; self->table.shares_context && i < self->table.sequence_count; i++) {
        for (size_t at = 0; at < self->held[i].count; at++) {
            total += self->held[i].at[at] < 0 ? CELLS_PER_MEDIA_POSITION : 1;
        }
    }
    require(total <= (size_t)self->table.context_size, "the sequences hold %zu tokens", total);
}

static reins_status decode(backend *table, const batch_entry *batch, int32_t count,
                           reins_error *error) {
    scripted_model *self = model_of(table);
    must(count > 0 && count <= table->batch_size);
    if (self->fails_after > 0 && self->decodes >= self->fails_after) {
        for (int32_t i = 0; i < count; i++) {
            self->is_spoilt[batch[i].sequence] = true;
        }
        return error_failed(error, "the model broke");
    }
    self->decodes++;
    self->decoded += count;
    self->rows.count = 0;
    self->row_of.count = 0;
    memset(self->last_batch, 0, sizeof self->last_batch);
    for (const batch_entry *entry = batch; entry < batch + count; entry++) {
        must(entry->sequence >= 0 && entry->sequence < table->sequence_count);
        token_list *held = &self->held[entry->sequence];
        must(entry == batch || entry[-1].sequence <= entry->sequence);
        must(!self->is_spoilt[entry->sequence]);
        self->last_batch[entry->sequence]++;
        self->restarts += entry->position == 0;
        must((size_t)entry->position == held->count && entry->position < table->context_size);
        must(array_push(held, entry->token + self->scale_mark));
        must(array_push(&self->row_of, entry->wants_logits ? (int32_t)self->rows.count : -1));
        if (entry->wants_logits) {
            must(array_room(&self->rows, (size_t)table->vocab->count));
            self->logits(self->user, held, self->rows.at + self->rows.count);
            self->rows.count += (size_t)table->vocab->count;
        }
    }
    check_shared_context(self);
    return REINS_OK;
}

/* `held` has an entry for each position: first one that stands for the content, then fillers. */
static reins_status decode_media(backend *table, const media_span *span, int32_t position,
                                 int32_t sequence, reins_error *error) {
    (void)error;
    scripted_model *self = model_of(table);
    token_list *held = &self->held[sequence];
    must(!self->is_spoilt[sequence] && (size_t)position == held->count);
    must(span->cells == span->positions * CELLS_PER_MEDIA_POSITION);
    for (int32_t i = 0; i < span->positions; i++) {
        must(array_push(held, i > 0 ? MEDIA_CELL : MEDIA_CELL - 1 - (reins_token)span->hash));
    }
    self->media_decodes++;
    self->row_of.count = 0;
    memset(self->last_batch, 0, sizeof self->last_batch);
    check_shared_context(self);
    return REINS_OK;
}

/* A position for each 8 pixels of width, between two brackets. */
static reins_status read_image(backend *table, image_pixels image, input_sequence *prompt,
                               reins_error *error) {
    (void)table;
    (void)error;
    must(image.rgb.size == (size_t)3 * image.width * image.height);
    media_span span = {.positions = (int32_t)(image.width + 7) / 8, .data = malloc(1)};
    span.cells = span.positions * CELLS_PER_MEDIA_POSITION;
    for (size_t i = 0; i < image.rgb.size; i++) {
        span.hash = (span.hash * 31 + (uint8_t)image.rgb.bytes[i]) % 1000003;
    }
    must(span.data && array_push(&prompt->cells, '[') && sequence_add_media(prompt, span) &&
         array_push(&prompt->cells, ']'));
    return REINS_OK;
}

static void free_media(const void *data) {
    free((void *)data);
}

static const float *logits_of(backend *table, int32_t index) {
    const scripted_model *self = model_of(table);
    must(index >= 0 && (size_t)index < self->row_of.count && self->row_of.at[index] >= 0);
    return self->rows.at + self->row_of.at[index];
}

static bool truncate_to(backend *table, int32_t sequence, int32_t length) {
    scripted_model *self = model_of(table);
    int32_t held = (int32_t)self->held[sequence].count;
    must(length >= 0 && length <= held);
    must(length == held || self->held[sequence].at[length] != MEDIA_CELL);
    must(length == 0 || !self->is_spoilt[sequence]);
    /* A limited depth gives the least that backend.h promises, as libllama's snapshots do. */
    int32_t after_first = self->last_batch[sequence] - 1;
    bool reaches = table->free_depth == INT32_MAX ||
                   (after_first <= table->free_depth && held - length <= after_first);
    self->is_spoilt[sequence] = length > 0 && (self->forgets || !table->can_rewind || !reaches);
    self->last_batch[sequence] = 0;
    self->held[sequence].count = (size_t)length;
    return !self->is_spoilt[sequence];
}

static bool save(backend *table, int32_t sequence, int checkpoint) {
    scripted_model *self = model_of(table);
    must(table->can_rewind && table->free_depth < INT32_MAX && !self->is_spoilt[sequence]);
    token_list *saved = &self->saved[sequence][checkpoint];
    saved->count = 0;
    return !self->forgets &&
           token_list_append(saved, self->held[sequence].at, self->held[sequence].count);
}

/* As in a hybrid model, a checkpoint is of no use without the tokens that the sequence holds. */
static bool restore(backend *table, int32_t sequence, int checkpoint, int32_t length) {
    scripted_model *self = model_of(table);
    token_list *held = &self->held[sequence];
    const token_list *saved = &self->saved[sequence][checkpoint];
    must(saved->count == (size_t)length && saved->count <= held->count);
    must(memcmp(saved->at, held->at, saved->count * sizeof *saved->at) == 0);
    held->count = saved->count;
    self->is_spoilt[sequence] = false;
    self->restores++;
    return true;
}

static bool copy(backend *table, int32_t from, int32_t to, int checkpoint, int32_t length) {
    scripted_model *self = model_of(table);
    const token_list *held = &self->held[from];
    must(from != to && self->held[to].count == 0 && !self->is_spoilt[from]);
    must(checkpoint != CHECKPOINT_DRAFT &&
         (checkpoint == NO_CHECKPOINT) == (table->free_depth == INT32_MAX));
    const token_list *source = checkpoint == NO_CHECKPOINT ? held : &self->saved[from][checkpoint];
    must(length > 0 && source->count == (size_t)length && source->count <= held->count);
    must(memcmp(source->at, held->at, source->count * sizeof *source->at) == 0);
    self->copies += !self->forgets;
    return !self->forgets && token_list_append(&self->held[to], source->at, source->count);
}

/* Unlike a real model's, its logits are then those of a fresh reading. */
static bool shift(backend *table, int32_t sequence, int32_t from, int32_t to) {
    scripted_model *self = model_of(table);
    must(table->can_shift && !self->is_spoilt[sequence]);
    must(0 <= from && from < to && (size_t)to < self->held[sequence].count);
    check_shared_context(self);
    input_sequence shifted = {.cells = self->held[sequence]};
    sequence_remove(&shifted, from, to);
    self->held[sequence] = shifted.cells;
    self->row_of.count = 0;
    self->last_batch[sequence] = 0;
    for (int checkpoint = 0; checkpoint < CHECKPOINTS; checkpoint++) {
        token_list *saved = &self->saved[sequence][checkpoint];
        saved->count = saved->count > (size_t)from ? 0 : saved->count;
    }
    self->shifts++;
    self->is_spoilt[sequence] = self->forgets;
    return !self->forgets;
}

static token_list *state_of(backend *table, int32_t sequence, int checkpoint) {
    scripted_model *self = model_of(table);
    must(!self->is_spoilt[sequence] && checkpoint != CHECKPOINT_DRAFT);
    return checkpoint == NO_CHECKPOINT ? &self->held[sequence] : &self->saved[sequence][checkpoint];
}

static size_t state_size(backend *table, int32_t sequence, int checkpoint) {
    return state_of(table, sequence, checkpoint)->count * sizeof(reins_token);
}

static bool export_state(backend *table, int32_t sequence, int checkpoint, char *out, size_t size) {
    must(size > 0 && size == state_size(table, sequence, checkpoint));
    memcpy(out, state_of(table, sequence, checkpoint)->at, size);
    model_of(table)->row_of.count = 0;
    return true;
}

static bool import_state(backend *table, int32_t sequence, int checkpoint, slice bytes,
                         int32_t length) {
    scripted_model *self = model_of(table);
    token_list *state = state_of(table, sequence, checkpoint);
    must((self->held[sequence].count == 0) == (checkpoint == NO_CHECKPOINT));
    must(length > 0 && bytes.size == (size_t)length * sizeof(reins_token));
    must(array_reserve(state, (size_t)length));
    memcpy(state->at, bytes.bytes, bytes.size);
    state->count = self->forgets ? 0 : (size_t)length;
    self->last_batch[sequence] = 0;
    self->imports += checkpoint == NO_CHECKPOINT && !self->forgets;
    check_shared_context(self);
    return !self->forgets;
}

static void wipe(backend *table) {
    scripted_model *self = model_of(table);
    for (int32_t i = 0; i < table->sequence_count; i++) {
        must(self->held[i].count == 0);
    }
    self->wipes++;
}

static void close_model(backend *table) {
    scripted_model *self = model_of(table);
    for (int i = 0; i < SEQUENCES_MAX; i++) {
        array_free(&self->held[i]);
        for (int checkpoint = 0; checkpoint < CHECKPOINTS; checkpoint++) {
            array_free(&self->saved[i][checkpoint]);
        }
    }
    array_free(&self->rows);
    array_free(&self->row_of);
}

scripted_model scripted_model_of(const reins_vocab *vocab, logits_function logits,
                                 const void *user) {
    backend table = {
        .vocab = vocab,
        .facts = {.architecture = "scripted"},
        .context_size = 4096,
        .batch_size = 8,
        .chunk_size = INT32_MAX,
        .sequence_count = 1,
        .can_rewind = true,
        .free_depth = INT32_MAX,
        .token_cost = 0.1F,
        .tokenize = tokenize,
        .decode = decode,
        .read_image = read_image,
        .free_media = free_media,
        .decode_media = decode_media,
        .infill = {true, '<', '>', '=', REINS_NO_TOKEN, REINS_NO_TOKEN, REINS_NO_TOKEN},
        .logits = logits_of,
        .truncate = truncate_to,
        .save = save,
        .restore = restore,
        .copy = copy,
        .shift = shift,
        .state_size = state_size,
        .export_state = export_state,
        .import_state = import_state,
        .wipe = wipe,
        .close = close_model,
    };
    return (scripted_model){.table = table, .logits = logits, .user = user, .is_traced = true};
}

static void set_scales(backend *table, const adapter_scales *scales) {
    must(scales->count == 1);
    model_of(table)->scale_mark = table->vocab->count * (reins_token)scales->at[0];
}

void scripted_model_add_adapter(scripted_model *self) {
    static float one = 1;
    self->table.adapters.scales = (adapter_scales){&one, 1, 1};
    self->table.set_scales = set_scales;
}

void result_add_text(void *user, slice text, reins_part part) {
    result *out = user;
    must(buffer_append(&out->parts[part], text.bytes, text.size));
    must(out->text.count == 0 || buffer_append(&out->stream, "·", strlen("·")));
    must(buffer_append(&out->stream, text.bytes, text.size));
    must(buffer_append(&out->text, text.bytes, text.size));
}

static void take_event(void *user, const char *json, size_t size) {
    result *out = user;
    must(buffer_append(&out->trace, json, size) && buffer_append(&out->trace, "\n", 1));
}

job_request request_for(const reins_rules *rules, const reins_options *options,
                        const token_list *prompt, result *out) {
    *out = (result){0};
    return (job_request){.rules = rules,
                         .options = options,
                         .prompt = prompt,
                         .prefill_bytes = options_int(options, OPT_prefill_bytes),
                         .on_text = result_add_text,
                         .on_trace = take_event,
                         .user = out};
}

void result_collect(result *out, const job *done) {
    int32_t count;
    const reins_token *tokens = reins_generation_tokens(done->generation, &count);
    for (int32_t i = 0; i < count; i++) {
        must(array_push(&out->tokens, tokens[i]));
    }
    out->finish = done->finish;
    out->error = done->error;
    out->rewinds = reins_generation_stat(done->generation, "rewinds");
    out->drafted = reins_generation_stat(done->generation, "drafted");
    out->accepted = reins_generation_stat(done->generation, "accepted");
    out->passes = done->stats.forward_passes;
}

void result_free(result *self) {
    array_free(&self->text);
    for (size_t i = 0; i < COUNT_OF(self->parts); i++) {
        array_free(&self->parts[i]);
    }
    array_free(&self->stream);
    array_free(&self->trace);
    array_free(&self->tokens);
}

result generate(scripted_model *model, const reins_options *options, const token_list *prompt) {
    reins_error error;
    reins_rules *rules = reins_rules_new(model->table.vocab, options, &error);
    require(rules, "%d:%d: %s", error.line, error.column, error.message);
    result out;
    job_request request = request_for(rules, options, prompt, &out);
    request.grammar = model->grammar;
    request.on_trace = model->is_traced ? request.on_trace : NULL;
    engine driver;
    job *running;
    must(engine_init(&driver, &model->table, model->draft ? &model->draft->table : NULL, &error) ==
         REINS_OK);
    driver.drafts.guess = model->drafter ? model->drafter : driver.drafts.guess;
    driver.step_budget_us = model->yields_always ? 0 : -1;
    require(engine_start(&driver, &request, &running, &error) == REINS_OK, "%s", error.message);
    while (engine_step(&driver)) {
        require(model->decodes + out.yields < 1000000, "generation doesn't end");
        out.yields += running->saved_logits != NULL;
    }
    result_collect(&out, running);
    engine_free(&driver);
    reins_rules_free(rules);
    close_model(&model->table);
    if (model->draft) {
        close_model(&model->draft->table);
    }
    return out;
}

slice rest_of_wish(const buffer *wish, const reins_vocab *vocab, const token_list *tokens,
                   size_t first) {
    slice rest = {text_of(wish), wish->count};
    for (size_t i = first; i < tokens->count && rest.size > 0; i++) {
        slice piece = vocab_text(vocab, tokens->at[i]);
        rest = slice_from(rest, piece_starts(piece, rest) ? piece.size : rest.size);
    }
    return rest;
}
