/* libreins-llama: libreins for programs on libllama. It is a static library that uses whichever
 * libllama the program links. The conventions are those of reins.h. docs/embedding.md has examples.
 */
#ifndef REINS_LLAMA_H
#define REINS_LLAMA_H

#include "reins.h"

#ifdef __cplusplus
extern "C" {
#endif

struct llama_vocab;
struct llama_sampler;

/* A model's vocabulary and tokenizer, as libreins needs them. Immutable, shared between threads. */
typedef struct reins_llama reins_llama;

/* `vocab` must outlive the result. Returns NULL on failure. */
REINS_API reins_llama *reins_llama_new(const struct llama_vocab *vocab, reins_error *error);
REINS_API void reins_llama_free(reins_llama *llama);

/* For reins_rules_new. It lasts as long as `llama`. */
REINS_API const reins_vocab *reins_llama_vocab(const reins_llama *llama);

/* A sampler that chooses the token, and leaves it as the only candidate. Samplers before it in a
 * chain may bias or remove candidates, and those after it have nothing left to do.
 *
 * The tokens that it accepts before it is first applied are the prompt. Once it has accepted an end
 * token, all so far are the prompt of the next reply. llama_sampler_reset forgets them all. It
 * can't take tokens back, so it bans as reins_generation_propose does.
 *
 * The arguments must outlive it and its clones, unchanged. Free it with llama_sampler_free, or give
 * it to a chain. Returns NULL on failure. */
REINS_API struct llama_sampler *reins_llama_sampler_new(const reins_llama *llama,
                                                        const reins_rules *rules,
                                                        const reins_options *options,
                                                        reins_error *error);

/* Holds each later reply of that sampler and its clones to a grammar for the same vocabulary, which
 * must outlive them; or with NULL to none. Use this in place of libllama's own grammar sampler,
 * which can't tell Reins what it will refuse. */
REINS_API reins_status reins_llama_sampler_use_grammar(struct llama_sampler *sampler,
                                                       const reins_grammar *compiled,
                                                       reins_error *error);

/* libllama gives a sampler no way to fail, so one that does, or meets a dead end, chooses an end
 * token until it is reset. This tells why. */
REINS_API reins_status reins_llama_sampler_status(const struct llama_sampler *sampler,
                                                  reins_error *error);

#ifdef __cplusplus
}
#endif

#endif
