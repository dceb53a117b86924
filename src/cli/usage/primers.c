#include "cli/usage/primers.h"

#include <string.h>

static const primer primers[] = {
    {"run",
     {"reins run -m model.gguf -p \"Tell me a story.\" -n 200",
      "reins run -p \"Tell me a story.\" --ban \"once upon a time\" --show-controls",
      "reins run -p \"Tell me a story.\" --rule 'after 3 paragraphs: end'",
      "reins run -p \"Name three rivers, as JSON.\" -j '{\"type\": \"array\"}'",
      "reins run --preset no-stock-phrases --loop-guard    # with no prompt, a chat"},
     {OPT_model, OPT_prompt, OPT_system_prompt, OPT_max_tokens, OPT_seed, OPT_temp, OPT_rule,
      OPT_banned_strings, OPT_preset, OPT_loop_guard, OPT_json_schema, OPT_show_controls,
      OPT_ctx_size, OPTION_NONE}},
    {"check",
     {"reins check examples/lighthouse.rules",
      "reins check --preset no-stock-phrases --banned-string-file examples/stock-phrases.txt"},
     {OPT_rules, OPT_rule, OPT_script, OPT_preset, OPT_banned_string_file, OPT_grammar_file,
      OPT_json_schema_file, OPT_model, OPTION_NONE}},
    {"explain",
     {"reins explain --rule 'in quotes: temp = 1.1' --text 'She said \"Go.\"'",
      "reins explain --script examples/twist.txt --text \"It was late.\" --json"},
     {OPT_text, OPT_text_file, OPT_rules, OPT_rule, OPT_script, OPT_banned_strings, OPT_preset,
      OPT_model, OPT_json, OPTION_NONE}},
    {"serve",
     {"reins serve -m model.gguf                 # then open http://127.0.0.1:8080",
      "reins serve -m model.gguf -c 32768 --loop-guard --preset no-stock-phrases",
      "reins serve -m model.gguf --host 0.0.0.0 --api-key \"$KEY\""},
     {OPT_model, OPT_host, OPT_port, OPT_ctx_size, OPT_n_gpu_layers, OPT_parallel, OPT_api_key,
      OPT_preset, OPT_rules, OPT_banned_string_file, OPT_loop_guard, OPT_reproducible,
      OPTION_NONE}},
    {"phrases",
     {"reins phrases chat.jsonl > mine.json      # a list for --banned-string-file"},
     {OPT_baseline, OPT_max_phrases, OPTION_NONE}},
    {"bench", {"reins bench --vocab 49152 --case default"}, {OPT_case, OPT_vocab, OPTION_NONE}},
    {"completion", {"eval \"$(reins completion bash)\""}, {OPTION_NONE}},
    {"man", {"reins man > reins.1"}, {OPTION_NONE}},
};

const primer *primer_of(const char *command) {
    const primer *each = primers;
    while (strcmp(each->command, command) != 0) {
        each++;
    }
    return each;
}
