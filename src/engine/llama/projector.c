#include "engine/llama/projector.h"

#include "core/options.h"
#include "engine/llama/gguf_file.h"
#include "engine/llama/log.h"

#ifdef LLAMA_HAS_MTMD

#include <math.h>
#include <mtmd-helper.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <xxhash.h>

/* ---- From pixels to spans, on any thread ---- */

static void free_media(const void *data) {
    mtmd_input_chunk_free((mtmd_input_chunk *)data);
}

static reins_status add_span(const backend_state *state, const mtmd_input_chunk *chunk,
                             uint64_t hash, input_sequence *prompt, reins_error *error) {
    int32_t cells = (int32_t)mtmd_input_chunk_get_n_tokens(chunk);
    int32_t pass = MIN(state->table.batch_size, (int32_t)llama_n_ubatch(state->context));
    /* Such a span's tokens all attend to each other, and libllama aborts if they don't fit. */
    if (cells > pass && mtmd_decode_use_non_causal(state->projector, chunk)) {
        return error_input(error,
                           "this model must read its %d tokens in one pass, which holds %d; raise "
                           "-ub and -b, or lower --image-max-tokens",
                           cells, pass);
    }
    media_span span = {.cells = cells,
                       .positions = mtmd_input_chunk_get_n_pos(chunk),
                       .hash = hash,
                       .data = mtmd_input_chunk_copy(chunk)};
    if (!sequence_add_media(prompt, span)) {
        free_media(span.data);
        return error_memory(error);
    }
    return REINS_OK;
}

/* A model that cuts an image into tiles has several spans for it, with tokens between them. */
static reins_status add_chunks(const backend_state *state, const mtmd_input_chunks *chunks,
                               uint64_t hash, input_sequence *prompt, reins_error *error) {
    for (size_t i = 0; i < mtmd_input_chunks_size(chunks); i++) {
        const mtmd_input_chunk *chunk = mtmd_input_chunks_get(chunks, i);
        size_t count = 0;
        const llama_token *tokens = mtmd_input_chunk_get_tokens_text(chunk, &count);
        if (mtmd_input_chunk_get_type(chunk) != MTMD_INPUT_CHUNK_TYPE_TEXT) {
            TRY(add_span(state, chunk, hash + i, prompt, error));
        }
        for (size_t at = 0; at < count; at++) {
            if (tokens[at] < 0 || tokens[at] >= state->vocab->count) {
                return error_failed(error, "the model lacks a token that its projector needs");
            }
        }
        if (count > 0 && !token_list_append(&prompt->cells, tokens, count)) {
            return error_memory(error);
        }
    }
    return REINS_OK;
}

static reins_status read_image(backend *self, image_pixels image, input_sequence *prompt,
                               reins_error *error) {
    const backend_state *state = (backend_state *)self;
    mtmd_input_text text = {.text = mtmd_default_marker(), .parse_special = true};
#ifdef MTMD_TEXT_HAS_LENGTH
    text.text_len = strlen(text.text);
#endif
    uint64_t hash =
        XXH3_64bits_withSeed(image.rgb.bytes, image.rgb.size, state->image_seed + image.width);
    mtmd_bitmap *bitmap =
        mtmd_bitmap_init(image.width, image.height, (const unsigned char *)image.rgb.bytes);
    mtmd_input_chunks *chunks = mtmd_input_chunks_init();
    log_forget();
    reins_status status =
        mtmd_tokenize(state->projector, chunks, &text, (const mtmd_bitmap *[]){bitmap}, 1) == 0
            ? add_chunks(state, chunks, hash, prompt, error)
            : error_input(error, "the projector can't take it: %s", log_reason());
    mtmd_input_chunks_free(chunks);
    mtmd_bitmap_free(bitmap);
    return status;
}

/* ---- From a span to the KV cache ---- */

static reins_status decode_media(backend *self, const media_span *span, int32_t position,
                                 int32_t sequence, reins_error *error) {
    backend_state *state = (backend_state *)self;
    TRY(adapters_apply(&state->adapters, state->context, error));
    truncation_follow(&state->truncation, 0);
    log_forget();
    if (is_interrupted(state->interrupted) ||
        mtmd_helper_eval_chunk_single(state->projector, state->context, span->data, position,
                                      sequence, self->batch_size, false, &(llama_pos){0}) != 0) {
        return error_failed(error, "the model failed on an image: %s",
                            is_interrupted(state->interrupted) ? "interrupted" : log_reason());
    }
    llama_synchronize(state->context);
    state->has_pending_shift = false;
    return REINS_OK;
}

/* ---- Loading ---- */

/* The context is sized by the memory that is left. */
static void count_memory(loaded_model *model, const char *path, bool is_on_gpu) {
    struct stat file;
    if (is_on_gpu) {
        model->gpus = devices_in_use(&model->placement.params);
    } else if (stat(path, &file) == 0) {
        model->host_memory = fmax(0, model->host_memory - (double)file.st_size);
    }
}

reins_status projector_open(backend_state *state, const char *path, const reins_options *options,
                            const struct llama_context_params *params, reins_error *error) {
    TRY(gguf_file_check("projector", path, error));
    TRY(gguf_file_diagnose("projector", path, error));
    if (getentropy(&state->image_seed, sizeof state->image_seed) != 0) {
        return error_failed(error, "the system has no random numbers to give");
    }
    struct mtmd_context_params settings = mtmd_context_params_default();
    settings.use_gpu = state->model.gpus.count > 0 && options_on(options, OPT_mmproj_offload);
    settings.print_timings = false;
    settings.n_threads = params->n_threads_batch;
    settings.flash_attn_type = params->flash_attn_type;
    settings.image_min_tokens = options_int(options, OPT_image_min_tokens);
    settings.image_max_tokens = options_int(options, OPT_image_max_tokens);
    mtmd_helper_log_set(log_receive, NULL);
    log_forget();
    state->projector = mtmd_init_from_file(path, state->model.llama, settings);
    if (!state->projector) {
        return error_input(error, "can't load the projector %s: %s", path, log_reason());
    }
    if (!mtmd_support_vision(state->projector)) {
        projector_close(state);
        return error_input(error, "the projector %s is for audio, and Reins reads images", path);
    }
    count_memory(&state->model, path, settings.use_gpu);
    state->table.read_image = read_image;
    state->table.free_media = free_media;
    state->table.decode_media = decode_media;
    return REINS_OK;
}

void projector_close(backend_state *state) {
    mtmd_free(state->projector);
    state->projector = NULL;
}

#else

reins_status projector_open(backend_state *state, const char *path, const reins_options *options,
                            const struct llama_context_params *params, reins_error *error) {
    (void)state;
    (void)options;
    (void)params;
    return error_input(error,
                       "can't load the projector %s: this libllama came without libmtmd; build "
                       "llama.cpp with its tools, and then Reins again",
                       path);
}

void projector_close(backend_state *state) {
    (void)state;
}

#endif
