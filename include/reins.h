/* libreins: exact control over what a language model writes. Logits in, token out.
 *
 *   reins_vocab       the model's tokens                     immutable, shared between threads
 *   reins_options     settings by name                       mutable, one thread at a time
 *   reins_rules       rules, script, bans, stops, compiled   immutable, shared between threads
 *   reins_grammar     a grammar, compiled                    immutable, shared between threads
 *   reins_generation  one sequence being written             mutable, one thread at a time
 *
 * All control state of a generation is a function of the rules, the seed, the tokens so far and
 * the record of what the bans rejected. Taking tokens back therefore restores it exactly.
 *
 * The library has no globals, opens no files, never prints and never exits. Every `_free` accepts
 * NULL, and every `error` may be NULL. Text goes in as a pointer and a size in bytes, and is
 * copied. docs/embedding.md walks through a host loop.
 *
 * The structs defined here will never change. What later releases add comes as new functions, and
 * as new names of options and figures. */
#ifndef REINS_H
#define REINS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define REINS_VERSION "0.1.0"

#if defined(__GNUC__)
#define REINS_API __attribute__((visibility("default")))
#else
#define REINS_API
#endif

/* The REINS_VERSION of the library that is linked. */
REINS_API const char *reins_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

/* Later releases may add statuses. Treat any other than REINS_OK as a failure. */
typedef enum reins_status {
    REINS_OK = 0,
    REINS_ERROR_INPUT = 1,  /* a bad option, script or argument, or a stated limit exceeded */
    REINS_ERROR_MEMORY = 2, /* an allocation failed */
    REINS_ERROR_FAILED = 3, /* the job could not go on, for example on NaN logits */
    REINS_YIELDED = 4       /* no failure, and only after reins_generation_set_budget */
} reins_status;

/* Filled when a call fails, and left alone when it succeeds. */
typedef struct reins_error {
    reins_status status;
    int32_t line;      /* from 1, in the script or the option that the message starts with; or 0 */
    int32_t column;    /* in characters, from 1; 0 likewise */
    char message[500]; /* one line of UTF-8 for a person, free of control characters */
} reins_error;

/* ---- Vocabulary ------------------------------------------------------------------------------ */

typedef int32_t reins_token;
#define REINS_NO_TOKEN (-1)

enum {
    REINS_PIECE_SPECIAL = 1 << 0, /* markup such as <think>: scripts and stops see it, bans don't */
    REINS_PIECE_HIDDEN = 1 << 1,  /* special, and left out of the text unless `special` is set */
    REINS_PIECE_END = 1 << 2      /* ends the generation; never part of the text */
};

/* What one token spells. The bytes need not be whole characters. Unknown flags are an error. */
typedef struct reins_piece {
    const char *bytes;
    uint32_t size;
    uint32_t flags;
} reins_piece;

/* The host's tokenizer, with special tokens recognised and none added. Returns how many tokens it
 * wrote, or a negative number if they don't fit. Called from whichever threads compile rules, start
 * a generation with "prefill_bytes", draw under "rules" that write or replace, or draft under a
 * grammar. */
typedef int32_t (*reins_tokenizer)(void *user, const char *text, size_t size, reins_token *tokens,
                                   int32_t capacity);

typedef struct reins_vocab reins_vocab;

/* Copies `count` pieces, indexed by token id. `user` must outlive the vocabulary. Where
 * `tokenizer` is NULL, or its tokens don't spell a phrase exactly, the phrase is spelled with the
 * fewest tokens. Returns NULL on failure. */
REINS_API reins_vocab *reins_vocab_new(const reins_piece *pieces, int32_t count,
                                       reins_tokenizer tokenizer, void *user, reins_error *error);
REINS_API void reins_vocab_free(reins_vocab *vocab);

/* ---- Options --------------------------------------------------------------------------------- */

typedef struct reins_options reins_options;

/* Every option at its default. Returns NULL if memory runs out. */
REINS_API reins_options *reins_options_new(void);
REINS_API void reins_options_free(reins_options *options);

/* Sets the option with this name or alias (docs/options.md) from its text: "temp" to "0.7",
 * "script" to a script's source. A list, such as "banned_strings", gains one entry per call, and
 * an entry of "rules" is any number of lines. On
 * failure the options are unchanged. */
REINS_API reins_status reins_options_set(reins_options *options, const char *name,
                                         const char *value, size_t size, reins_error *error);

/* Later releases may add traits. */
enum {
    REINS_OPTION_LIST = 1 << 0, /* each reins_options_set adds an entry */
    REINS_OPTION_RULE = 1 << 1  /* reins_rules_new reads it, and reins_generation_new does not */
};

/* Receives one way to spell an option, and that option's name. `spelling` has `size` bytes and no
 * NUL. Both last as long as the library. */
typedef void (*reins_option_sink)(void *user, const char *spelling, size_t size, const char *name,
                                  uint32_t traits);

/* Lists every name and alias that reins_options_set takes. */
REINS_API void reins_options_list(reins_option_sink sink, void *user);

/* ---- Rules ----------------------------------------------------------------------------------- */

typedef struct reins_rules reins_rules;

/* Compiles the options that docs/options.md lists as rules. `vocab` must outlive the result;
 * `options` need not. Returns NULL on failure. */
REINS_API reins_rules *reins_rules_new(const reins_vocab *vocab, const reins_options *options,
                                       reins_error *error);
REINS_API void reins_rules_free(reins_rules *rules);

/* Rules that are set after reins_rules_new have no effect on its result. This tells: it gives the
 * name of a rule that `options` have otherwise than `rules` were compiled with, or NULL. */
REINS_API const char *reins_rules_outdated(const reins_rules *rules, const reins_options *options);

/* Receives an error or, with the status REINS_OK, a likely mistake. It lasts for the call. */
typedef void (*reins_finding_sink)(void *user, const reins_error *finding);

/* Reports what is wrong with the options: the errors of lines (up to 50 in each text), else the
 * first other error that would stop reins_rules_new or reins_generation_new, else the likely
 * mistakes. Returns the status of the first error. `vocab` may be NULL, which leaves out what
 * depends on the model's tokens. */
REINS_API reins_status reins_check(const reins_vocab *vocab, const reins_options *options,
                                   reins_finding_sink sink, void *user);

/* ---- Grammars -------------------------------------------------------------------------------- */

typedef struct reins_grammar reins_grammar;

/* Compiles a grammar in GBNF (docs/reference/grammars.md). `vocab` must outlive the result. Returns
 * NULL on failure, and the error then has a line and a column. */
REINS_API reins_grammar *reins_grammar_new(const reins_vocab *vocab, const char *gbnf, size_t size,
                                           reins_error *error);
REINS_API void reins_grammar_free(reins_grammar *compiled);

/* ---- Generation ------------------------------------------------------------------------------ */

typedef struct reins_generation reins_generation;

/* Later releases may add endings. Treat any other than REINS_RUNNING as the end. */
typedef enum reins_finish {
    REINS_RUNNING = 0,
    REINS_FINISH_STOP = 1,     /* an end token or a stop string */
    REINS_FINISH_LENGTH = 2,   /* `max_tokens` */
    REINS_FINISH_DEAD_END = 3, /* the bans and masks left no token to choose */
    REINS_FINISH_CANCELLED = 4 /* reins_generation_cancel */
} reins_finish;

/* As the trace spells it: "running", "stop", "length", "dead_end" or "cancelled". */
REINS_API const char *reins_finish_name(reins_finish finish);

/* What to do with the model: keep the first `position` generated tokens, drop the rest, then add
 * `token` if there is one. The next logits are those that follow the sequence as it then stands,
 * so with REINS_NO_TOKEN the host decodes its last remaining token again. */
typedef struct reins_step {
    int32_t position;
    reins_token token;
    reins_finish finish;
} reins_step;

/* Starts a sequence after `prompt`. Of `options`, reads all but the rules. `rules` must outlive the
 * result; the other arguments need not. Returns NULL on failure.
 *
 * To continue a reply, set "prefill_bytes" to the size of the reply so far, with which the prompt
 * ends. The first sample, propose, accept or explain takes the controls through it, and fails with
 * REINS_ERROR_INPUT if it doesn't fit the grammar. Positions count only the new tokens. With -1,
 * only the bans read the prompt, from its last paragraph on. */
REINS_API reins_generation *reins_generation_new(const reins_rules *rules,
                                                 const reins_options *options,
                                                 const reins_token *prompt, int32_t prompt_length,
                                                 reins_error *error);
REINS_API void reins_generation_free(reins_generation *generation);

/* Holds the answer to a grammar, which must be for the rules' vocabulary, and outlive the
 * generation and its clones. Call it once, before the first token. */
REINS_API reins_status reins_generation_use_grammar(reins_generation *generation,
                                                    const reins_grammar *compiled,
                                                    reins_error *error);

/* A generation that goes on as this one would, without its trace and draft model. It takes time for
 * each token so far. Returns NULL on failure. */
REINS_API reins_generation *reins_generation_clone(const reins_generation *generation,
                                                   reins_error *error);

/* Chooses what follows. `logits` has one value for each token of the vocabulary, and is only read.
 * -INFINITY masks a token; NaN or +INFINITY is a failure that leaves the generation as it was.
 * After any other, such as a pattern that takes too much work, it can only be cancelled, read and
 * freed. */
REINS_API reins_status reins_generation_sample(reins_generation *generation, const float *logits,
                                               reins_step *step, reins_error *error);

/* Bounds the time of each later call on this generation and its clones. At first, and with a
 * negative number, there is no bound. A call overruns by at most two pieces of work, such as a draw
 * or a search of a few places for one pattern (docs/embedding.md).
 *
 * Sample, propose and accept then may return REINS_YIELDED. Make the same call again, whenever it
 * suits; the logits may have moved, but must be the same numbers. Until that call is through, the
 * generation can otherwise only be cancelled, read and freed. What is chosen never depends on where
 * it yielded. A draft that runs out of time is shorter, and a cancel drops the held text. */
REINS_API void reins_generation_set_budget(reins_generation *generation, int64_t microseconds);

/* The text that has become safe to show since the last call: whole UTF-8 characters, never taken
 * back, followed by a NUL that `*size` doesn't count. Valid until the next call on `generation`. */
REINS_API const char *reins_generation_release(reins_generation *generation, size_t *size);

/* Later releases may add parts. */
typedef enum reins_part {
    REINS_PART_ANSWER = 0,
    REINS_PART_REASONING = 1,
    REINS_PART_TAG = 2, /* one that opens or closes reasoning */
    REINS_PART_CALL = 3 /* only with `tool_call_tokens`: tool calls, with all their markup */
} reins_part;

/* The same text, as far as it is all of one part, and not always followed by a NUL. Call it until
 * `*size` is 0. */
REINS_API const char *reins_generation_release_part(reins_generation *generation, size_t *size,
                                                    reins_part *part);

/* As reins_generation_release_part, but only the text of the tokens before `position`. It is for
 * hosts that send each token with its own text. */
REINS_API const char *reins_generation_release_before(reins_generation *generation,
                                                      int32_t position, size_t *size,
                                                      reins_part *part);

/* Adds a token that the host chose, and vouches for. Every control follows it, but a ban, a stop or
 * an ending that it completes only shows in the trace. It can be taken back until a later sample or
 * cancel releases it. A match that it leaves undecided is judged then, like any other. Mirostat and
 * adaptive-p learn only from sampled tokens. */
REINS_API reins_status reins_generation_accept(reins_generation *generation, reins_token token,
                                               reins_error *error);

/* Takes back all generated tokens from `position` on. Released tokens can't be taken back. */
REINS_API reins_status reins_generation_rewind(reins_generation *generation, int32_t position,
                                               reins_error *error);

/* In place of reins_generation_sample, for a host that keeps the tokens and can't be told to take
 * any back. `tokens` are all `count` that it has generated, whatever was proposed before, so it may
 * refuse a proposal, go back, or ask twice. The step's token is the one that sample would add to
 * them with `rewind` off, and its `finish` says whether the output ends with it. Once the output
 * has ended, and at a dead end, it is the first end token, if there is one. Nothing is released. */
REINS_API reins_status reins_generation_propose(reins_generation *generation,
                                                const reins_token *tokens, int32_t count,
                                                const float *logits, reins_step *step,
                                                reins_error *error);

/* Ends the generation now, and releases as much of the held text as the bans allow. */
REINS_API void reins_generation_cancel(reins_generation *generation);

/* The generated tokens that stand, held ones included. Valid until the generation changes. */
REINS_API const reins_token *reins_generation_tokens(const reins_generation *generation,
                                                     int32_t *count);

typedef struct reins_choice {
    reins_token token;
    float logprob; /* the natural logarithm of its probability */
} reins_choice;

/* With the option `n_probs`: the token drawn at `position`, followed by the most likely ones there,
 * best first. NULL, and a count of 0, where there is no such record. Valid until the generation
 * changes. */
REINS_API const reins_choice *reins_generation_choices(const reins_generation *generation,
                                                       int32_t position, int32_t *count);

/* A figure by name, or -1 for a name that this release doesn't know: "seed" (the one in use, also
 * where it was drawn at random), "rewinds", "released" (tokens), "may_rewind" (1 if anything but a
 * rare dead end can take tokens back), "prefill_call_bytes" (the last bytes of the prefill, once it
 * is read, that are tool calls or may start their tag); of drafts "drafted", "accepted" and
 * "draft_ns", and with "forced_", "grammar_" or "model_" before each, the share in it of forced
 * phrases, of the grammar, or of the draft model. */
REINS_API int64_t reins_generation_stat(const reins_generation *generation, const char *name);

/* A text by name, or NULL for a name that this release doesn't know: "stop" (the stop string that
 * ended the output), "dead_end" (why no token was left, for a person), "drafter" (the type of the
 * first), "model_drafter" (that of the one with a model). It is
 * empty where there is none, is followed by a NUL that `*size` doesn't count, and is valid until
 * the generation changes. */
REINS_API const char *reins_generation_describe(const reins_generation *generation,
                                                const char *name, size_t *size);

/* ---- Drafts ---------------------------------------------------------------------------------- */

/* Writes up to `capacity` guesses at the next tokens, as the option `spec_type` says, and returns
 * how many. Decode them in one batch with the last token. Then sample each row in turn, for as long
 * as the step adds the guessed token at its position. A draft never changes what is chosen.
 *
 * `costs[n]`, for n from 0 to `capacity`, is what a pass with n guesses costs, in any unit. With
 * NULL, a guess is taken to add a quarter. */
REINS_API int32_t reins_generation_draft(reins_generation *generation, const float *costs,
                                         reins_token *tokens, int32_t capacity);

/* A small model's logits after the prompt and these generated tokens, the last of which may be
 * guesses; or NULL for none. They must last until the next call, and the generation must not be
 * used during it. */
typedef const float *(*reins_draft_model)(void *user, const reins_token *tokens, int32_t count);

/* Gives a model to the drafter `draft`, `draft-mtp` or `draft-eagle3`, which guesses nothing
 * without one; or to `auto`, which asks it where that pays. */
REINS_API void reins_generation_draft_model(reins_generation *generation, reins_draft_model model,
                                            void *user);

/* ---- Trace ----------------------------------------------------------------------------------- */

/* Receives one event as a JSON object without a newline (docs/reference/trace.md). The text lasts
 * for the call, during which the generation must not be used. */
typedef void (*reins_trace_sink)(void *user, const char *json, size_t size);

/* Sends all later events to `sink`. NULL turns the trace off. */
REINS_API void reins_generation_trace(reins_generation *generation, reins_trace_sink sink,
                                      void *user);

/* Sends a `next` event to the trace: what is in force for the token that would follow. */
REINS_API reins_status reins_generation_explain(reins_generation *generation, reins_error *error);

#ifdef __cplusplus
}
#endif

#endif
