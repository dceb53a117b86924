#include "core/reasoning/known.h"

#include "core/options.h"
#include "core/slice.h"

#define SINGLE_TOKENS(opening, closing) .tags = opening "," closing, .signs = {opening, closing}

#define NAME_IN_JSON "~{~\"name\"~:~\""

/* The most common pair comes last, because models with tags of their own may mention it too. */
const known_markup known_markups[] = {
    /* Magistral, Ministral, Devstral, and Mistral from Small 3.2 on */
    {SINGLE_TOKENS("[THINK]", "[/THINK]"), .calls = {.openings = {{"[TOOL_CALLS]", ""}},
                                                     .name_lead = "[TOOL_CALLS]",
                                                     .after_name = {"[ARGS]", "[CALL_ID]#[ARGS]"},
                                                     .closing = {""},
                                                     .between = "[TOOL_CALLS]",
                                                     .short_ids = true}},
    /* Mistral Nemo, and others up to Small 3.1 */
    {.calls = {.openings = {{"[TOOL_CALLS]", "~[" NAME_IN_JSON}},
               .name_lead = "\"name\"",
               .after_name = {"\"~,~\"arguments\"~:~"},
               .closing = {"~}", "~,~\"id\"~:~\"#\"~}"},
               .between = "~," NAME_IN_JSON,
               .end = "~]",
               .short_ids = true}},
    {SINGLE_TOKENS("<seed:think>", "</seed:think>")},          /* Seed-OSS */
    {SINGLE_TOKENS("<mm:think>", "</mm:think>")},              /* MiniMax M3 */
    {SINGLE_TOKENS("<|START_THINKING|>", "<|END_THINKING|>")}, /* Command */
    {SINGLE_TOKENS("<|inner_prefix|>", "<|inner_suffix|>")},   /* Apertus */
    {SINGLE_TOKENS("◁think▷", "◁/think▷")},                    /* Kimi-VL */
    /* Gemma 4 */
    {.tags = "<|channel>thought,<channel|>",
     .signs = {"<|channel>", "<channel|>"},
     .calls = {.openings = {{"<|tool_call>", "call:"}},
               .name_lead = "call:",
               .after_name = {""},
               .style = ARGUMENTS_GEMMA,
               .value_close = "<|\"|>",
               .closing = {"<tool_call|>"},
               .between = "~<|tool_call>call:"}},
    /* gpt-oss, whose reasoning is a message of its own: the answer starts after the next header. A
     * call names its tool before or after its channel, and a token that ends generation closes it.
     */
    {.tags = "<|channel|>analysis<|message|>,<|end|><|start|>assistant<|channel|>final<|message|>",
     .signs = {"<|channel|>", "<|channel|>"},
     .boundary = "<|end|><|start|>assistant",
     .headers = {"<|channel|>final<|message|>", "<|channel|>commentary<|message|>",
                 "<|channel|>final <|constrain|>json<|message|>"},
     .calls = {.openings = {{"<|channel|>commentary to=functions.", ""},
                            {"<|channel|>analysis to=functions.", ""},
                            {" to=functions.", ""}},
               .name_lead = "functions.",
               .after_name = {"~<|constrain|>json<|message|>", " json<|message|>",
                              " code<|message|>", "<|message|>",
                              "<|channel|>commentary~<|constrain|>json<|message|>",
                              "<|channel|>commentary~json<|message|>",
                              "<|channel|>commentary~<|message|>"},
               .closing = {""}}},
    /* Llama 3.1 to 3.3 */
    {.calls = {.openings = {{"{\"name\":", "~\""},
                            {"{\"type\": \"function\",", "~\"name\"~:~\""},
                            {"<|python_tag|>", NAME_IN_JSON}},
               .name_lead = "\"name\"",
               .after_name = {"\"~,~\"parameters\"~:~"},
               .closing = {"~}"},
               .leads = true}},
    /* GLM from 4.5 on */
    {.calls = {.openings = {{"<tool_call>", ""}},
               .name_lead = "<tool_call>",
               .after_name = {"~"},
               .style = ARGUMENTS_TAGGED,
               .key_open = "<arg_key>",
               .key_close = "</arg_key>~<arg_value>",
               .value_close = "</arg_value>",
               .closing = {"</tool_call>"},
               .between = "~<tool_call>"}},
    /* Qwen3-Coder, which may skip its first tag; Qwen from 3.5 on, and Nemotron 3 */
    {.calls = {.openings = {{"<tool_call>", "~<function="}, {"<function=", ""}},
               .name_lead = "<function=",
               .after_name = {">~"},
               .style = ARGUMENTS_TAGGED,
               .key_open = "<parameter=",
               .key_close = ">\n",
               .value_close = "</parameter>",
               .closing = {"</function>~</tool_call>"},
               .between = "~<tool_call>~<function=",
               .pads_values = true}},
    /* Hermes, Qwen2.5 and Qwen3. DeepSeek, GLM, Nemotron and most others share the pair. */
    {SINGLE_TOKENS("<think>", "</think>"), .calls = {.openings = {{"<tool_call>", NAME_IN_JSON}},
                                                     .name_lead = "\"name\"",
                                                     .after_name = {"\"~,~\"arguments\"~:~"},
                                                     .closing = {"~}~</tool_call>"},
                                                     .between = "~<tool_call>" NAME_IN_JSON}},
};

const size_t known_markup_count = COUNT_OF(known_markups);

#define FOR_EACH_PAIR(row)                                                                         \
    for (const known_markup *(row) = known_markups; (row) < known_markups + known_markup_count;    \
         (row)++)                                                                                  \
        if ((row)->tags)

const known_markup *known_markup_with(slice opening, slice closing) {
    FOR_EACH_PAIR(row) {
        if (strlen(row->tags) == opening.size + 1 + closing.size &&
            memcmp(row->tags, opening.bytes, opening.size) == 0 &&
            memcmp(row->tags + opening.size + 1, closing.bytes, closing.size) == 0) {
            return row;
        }
    }
    return NULL;
}

static bool is_special(const reins_vocab *vocab, const char *text) {
    reins_token token = vocab_find(vocab, slice_of(text));
    return token != REINS_NO_TOKEN && vocab_is(vocab, token, REINS_PIECE_SPECIAL);
}

const char *known_tags_of_vocab(const reins_vocab *vocab) {
    FOR_EACH_PAIR(row) {
        if (is_special(vocab, row->signs[0]) && is_special(vocab, row->signs[1])) {
            return row->tags;
        }
    }
    return NULL;
}

const char *known_tags_in_text(slice text) {
    FOR_EACH_PAIR(row) {
        /* One is enough: a template may only open the reasoning, or only strip it from history. */
        if (slice_contains(text, slice_of(row->signs[0])) ||
            slice_contains(text, slice_of(row->signs[1]))) {
            return row->tags;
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
