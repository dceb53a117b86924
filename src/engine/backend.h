/* What the engine needs of a model. libllama fills this table, and in tests a scripted model. */
#ifndef REINS_BACKEND_H
#define REINS_BACKEND_H

#include "core/cancel.h"
#include "core/draft/config.h"
#include "engine/sequence.h"

/* One token of a batch. A sequence's tokens come in order, and follow on from those it holds. */
typedef struct {
    reins_token token;
    int32_t position; /* from the start of the prompt; see sequence.h */
    int32_t sequence;
    bool wants_logits;
} batch_entry;

/* A sequence's checkpoints are numbered. That for drafts is saved far more often than the others.
 * One reply needs only the first few, and the rest serve later prompts. */
enum { NO_CHECKPOINT = -1, CHECKPOINT_DRAFT = 0, REPLY_CHECKPOINTS = 3, CHECKPOINTS = 8 };

/* Each part is empty if the model has none, and lasts as long as the back end. */
typedef struct {
    slice source;      /* of the chat template */
    slice tool_source; /* of another, for chats with tools */
    slice bos, eos;
} chat_format;

typedef struct {
    const char *role, *content;
} chat_turn;

/* Appends a prompt in a format that the back end knows by name. An unknown one is
 * REINS_ERROR_INPUT. */
typedef reins_status (*chat_formatter)(const char *name, const chat_turn *turns, size_t count,
                                       bool opens_reply, buffer *out, reins_error *error);

/* What clients are told of the model. */
typedef struct {
    int64_t vocab_type, trained_context, width, parameters, bytes;
    char file_type[64]; /* the quantisation, as in Q8_0 */
    char architecture[64];
} model_facts;

/* The tokens of a fill-in-the-middle prompt. Zeroed, it says that the model has none. */
typedef struct {
    bool exist;
    reins_token prefix, suffix, middle;
    reins_token bos, repository, file; /* each may be REINS_NO_TOKEN */
} infill_tokens;

typedef struct {
    uint32_t width, height;
    slice rgb; /* three bytes for each pixel, row by row */
} image_pixels;

/* What an exported state is good for, as checksums, beside the scales that it was read with. Both
 * are 0 unless slots may be saved. */
typedef struct {
    uint64_t model;  /* its weights */
    uint64_t layout; /* all else that bears on it: the library, cache types, RoPE, adapters */
} state_origin;

/* A model's LoRA adapters. Zeroed, it has none. */
typedef struct {
    string_list paths;
    adapter_scales scales; /* those that it starts with */
} model_adapters;

/* How to tokenise. With none of these, the tokens spell the text exactly. */
enum {
    TOKENIZE_PROMPT = 1 << 0, /* add what the model expects around a prompt, such as BOS, once */
    TOKENIZE_START = 1 << 1,  /* start as the model's tokenizer does, which may add a space */
    TOKENIZE_PLAIN = 1 << 2,  /* spell control tokens out as text, and start as above */
};

typedef struct backend backend;

struct backend {
    const reins_vocab *vocab;
    chat_format chat;
    chat_formatter format_chat; /* NULL if it knows no formats */
    model_facts facts;
    infill_tokens infill;
    model_adapters adapters;
    state_origin origin;
    double free_memory;     /* bytes of the host's that the weights and the cache leave */
    int32_t context_size;   /* tokens that one sequence may hold */
    int32_t batch_size;     /* most entries in one decode */
    int32_t chunk_size;     /* tokens of a prompt that use a pass well, and don't make it long */
    int32_t sequence_count; /* sequences are numbered from 0 */
    draft_type head; /* DRAFT_MTP or DRAFT_EAGLE3 if `head_logits` may be called; else DRAFT_NONE */
    bool adds_bos;   /* to a prompt that isn't empty */
    bool shares_context;   /* `context_size` is also the most that they may hold together */
    bool splits_uneven;    /* a sequence with more tokens than the others costs a further pass */
    bool can_rewind;       /* false where the model can neither truncate nor restore */
    bool can_shift;        /* `shift` may be called */
    bool is_reproducible;  /* the logits are the same bits however the tokens are batched */
    int32_t free_depth;    /* last tokens that `truncate` can be expected to drop, or INT32_MAX */
    int32_t export_window; /* if not 0, an import past this length can't be expected to truncate */
    float token_cost;      /* what one more token adds to a pass of one; never from a clock */

    /* Appends the tokens of `text` to `tokens`, special ones recognised. Any thread may call
     * it at any time. */
    reins_status (*tokenize)(backend *self, slice text, unsigned how, cancel_check cancel,
                             token_list *tokens, reins_error *error);

    /* Appends an image to a prompt: its spans of media, and the tokens that the model expects
     * around them. Any thread may call it at any time. NULL if the model reads no images. Each
     * span's `data` is to be given to `free_media`, even after a failure. */
    reins_status (*read_image)(backend *self, image_pixels image, input_sequence *prompt,
                               reins_error *error);
    void (*free_media)(const void *data);

    /* Gives the adapters these scales, for all sequences, from the next pass on. A change may make
     * that pass slower. It is called only if there are adapters. */
    void (*set_scales)(backend *self, const adapter_scales *scales);

    /* One forward pass, which is over when this returns. */
    reins_status (*decode)(backend *self, const batch_entry *batch, int32_t count,
                           reins_error *error);

    /* Likewise for a span of media that starts at `position`. NULL if the model reads none. */
    reins_status (*decode_media)(backend *self, const media_span *span, int32_t position,
                                 int32_t sequence, reins_error *error);

    /* The logits after entry `index` of the last batch. Valid until the next decode. */
    const float *(*logits)(backend *self, int32_t index);

    /* The logits that the model's head gives after `count` more tokens of a sequence, the first of
     * which is at `position`; or NULL if it can't tell. They last until the next call. */
    const float *(*head_logits)(backend *self, int32_t sequence, int32_t position,
                                const reins_token *tokens, int32_t count);

    /* From here on, a `length` is counted in positions.
     *
     * Drops a sequence's tokens from `length` on. With a limited `free_depth`, expect that only of
     * the last batch's tokens after its first, and only if there were no more of them than that.
     * If it can't, the sequence is of no use until it is restored, or truncated to 0, which always
     * works. */
    bool (*truncate)(backend *self, int32_t sequence, int32_t length);

    /* Where `free_depth` is limited: saves a sequence as it stands, in place of that checkpoint;
     * and goes back to that, any number of times, while its `length` tokens are still the first. */
    bool (*save)(backend *self, int32_t sequence, int checkpoint);
    bool (*restore)(backend *self, int32_t sequence, int checkpoint, int32_t length);

    /* Gives the empty sequence `to` the first `length` tokens of `from`: all that it holds, with
     * NO_CHECKPOINT; or, where `free_depth` is limited, those of a checkpoint other than the
     * draft's. If it can't, `to` stays empty. */
    bool (*copy)(backend *self, int32_t from, int32_t to, int checkpoint, int32_t length);

    /* Drops the tokens from `from` up to `to`, and moves the later ones down. They were computed
     * with the dropped ones in view, so the logits will differ from those of a fresh reading. A
     * recurrent state stays as it is, and the checkpoints past `from` are lost. A shared context
     * must have room for all of the sequence. If it fails, truncate to 0. */
    bool (*shift)(backend *self, int32_t sequence, int32_t from, int32_t to);

    /* A sequence as bytes, with NO_CHECKPOINT; or one of its checkpoints other than the draft's.
     * They can be imported into any sequence, which must be empty, and its checkpoints after it. If
     * that fails, it stays empty, or goes without the checkpoint.
     *
     * These and `shift` may cost the last batch its logits. */
    size_t (*state_size)(backend *self, int32_t sequence, int checkpoint);
    bool (*export_state)(backend *self, int32_t sequence, int checkpoint, char *out, size_t size);
    bool (*import_state)(backend *self, int32_t sequence, int checkpoint, slice state,
                         int32_t length);

    /* With every sequence empty: erases what they left in memory. A NaN there would otherwise reach
     * later tokens, since masking it is a multiplication by 0. */
    void (*wipe)(backend *self);

    void (*close)(backend *self);
};

#endif
