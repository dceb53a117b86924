#include "core/reasoning/known.h"

#include "core/options.h"
#include "core/slice.h"

typedef struct {
    const char *tags;
    /* The special tokens that give the pair away. They are the tags themselves, unless a tag is
     * more than one token or has other uses too. */
    const char *signs[2];
} known_pair;

#define SINGLE_TOKENS(opening, closing)                                                            \
    {                                                                                              \
        opening "," closing, {                                                                     \
            opening, closing                                                                       \
        }                                                                                          \
    }

/* The most common pair comes last, because models with tags of their own may mention it too. */
static const known_pair pairs[] = {
    SINGLE_TOKENS("[THINK]", "[/THINK]"),                    /* Magistral, Ministral */
    SINGLE_TOKENS("<seed:think>", "</seed:think>"),          /* Seed-OSS */
    SINGLE_TOKENS("<mm:think>", "</mm:think>"),              /* MiniMax M3 */
    SINGLE_TOKENS("<|START_THINKING|>", "<|END_THINKING|>"), /* Command */
    SINGLE_TOKENS("<|inner_prefix|>", "<|inner_suffix|>"),   /* Apertus */
    SINGLE_TOKENS("◁think▷", "◁/think▷"),                    /* Kimi-VL */
    /* Gemma 4 */
    {"<|channel>thought,<channel|>", {"<|channel>", "<channel|>"}},
    /* gpt-oss, whose reasoning is a message of its own: the answer starts after the next header. */
    {"<|channel|>analysis<|message|>,<|end|><|start|>assistant<|channel|>final<|message|>",
     {"<|channel|>", "<|channel|>"}},
    SINGLE_TOKENS("<think>", "</think>"), /* Qwen3, DeepSeek, GLM, Nemotron and most others */
};

static bool is_special(const reins_vocab *vocab, const char *text) {
    reins_token token = vocab_find(vocab, slice_of(text));
    return token != REINS_NO_TOKEN && vocab_is(vocab, token, REINS_PIECE_SPECIAL);
}

const char *known_tags_of_vocab(const reins_vocab *vocab) {
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (is_special(vocab, pairs[i].signs[0]) && is_special(vocab, pairs[i].signs[1])) {
            return pairs[i].tags;
        }
    }
    return NULL;
}

const char *known_tags_in_text(slice text) {
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        /* One is enough: a template may only open the reasoning, or only strip it from history. */
        if (slice_contains(text, slice_of(pairs[i].signs[0])) ||
            slice_contains(text, slice_of(pairs[i].signs[1]))) {
            return pairs[i].tags;
        }
    }
    return NULL;
}

reins_status known_tags_adopt(reins_options *options, slice text, reins_error *error) {
    slice asked = slice_trim(options_slice(options, OPT_reasoning_tokens));
    bool is_auto = !options->given[OPT_reasoning_tokens] || slice_is_name(asked, slice_of("auto"));
    const char *tags = is_auto ? known_tags_in_text(text) : NULL;
    return tags ? options_set(options, OPT_reasoning_tokens, slice_of(tags), error) : REINS_OK;
}
