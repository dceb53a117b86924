/* libreins in a plain libllama loop, with bans that take tokens back.
 *
 *     rewinds MODEL.gguf PROMPT [OPTION=VALUE]...
 *     rewinds model.gguf "The capital of France is" temp=0 max_tokens=20 "banned_strings=Paris" */
#include <llama.h>
#include <reins-llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONTEXT = 2048 };

static reins_error error;

static void check(bool worked, const char *problem) {
    if (!worked) {
        (void)fprintf(stderr, "%s\n", problem);
        exit(1);
    }
}

static void read_options(reins_options *options, char **words) {
    for (; *words; words++) {
        char *value = strchr(*words, '=');
        check(value, "an option is NAME=VALUE");
        *value++ = '\0';
        check(reins_options_set(options, *words, value, strlen(value), &error) == REINS_OK,
              error.message);
    }
}

/* `tokens` start as the prompt. */
static void generate(struct llama_context *context, reins_generation *generation,
                     llama_token *tokens, int32_t prompt_length) {
    int32_t length = prompt_length;
    int32_t decoded = 0;
    for (reins_step step = {0}; step.finish == REINS_RUNNING;) {
        check(llama_memory_seq_rm(llama_get_memory(context), 0, decoded, -1),
              "this model can't take tokens back; give rewind=off");
        check(llama_decode(context, llama_batch_get_one(tokens + decoded, length - decoded)) == 0,
              "the model failed, or its context is full");
        const float *logits = llama_get_logits_ith(context, -1);
        check(reins_generation_sample(generation, logits, &step, &error) == REINS_OK,
              error.message);

        size_t size;
        const char *text = reins_generation_release(generation, &size);
        (void)fwrite(text, 1, size, stdout);
        (void)fflush(stdout);

        /* Keep what the step says, add its token, and decode whichever token is then the last. */
        length = prompt_length + step.position;
        if (step.token != REINS_NO_TOKEN) {
            tokens[length++] = step.token;
        }
        decoded = length - 1;
    }
    (void)fprintf(stderr, "\nrewinds: %d\n", (int)reins_generation_stat(generation, "rewinds"));
}

int main(int argc, char **argv) {
    check(argc >= 3, "usage: rewinds MODEL.gguf PROMPT [OPTION=VALUE]...");
    ggml_backend_load_all();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    check(model, "can't load the model");
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = params.n_batch = CONTEXT;
    struct llama_context *context = llama_init_from_model(model, params);
    check(context, "can't make a context");
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    llama_token tokens[CONTEXT + 1];
    int32_t length =
        llama_tokenize(vocab, argv[2], (int32_t)strlen(argv[2]), tokens, CONTEXT, true, true);
    check(length > 0, "the prompt is empty or too long");

    reins_llama *llama = reins_llama_new(vocab, &error);
    check(llama, error.message);
    reins_options *options = reins_options_new();
    check(options, "out of memory");
    read_options(options, argv + 3);
    reins_rules *rules = reins_rules_new(reins_llama_vocab(llama), options, &error);
    check(rules, error.message);
    reins_generation *generation = reins_generation_new(rules, options, tokens, length, &error);
    check(generation, error.message);

    generate(context, generation, tokens, length);

    reins_generation_free(generation);
    reins_rules_free(rules);
    reins_options_free(options);
    reins_llama_free(llama);
    llama_free(context);
    llama_model_free(model);
    return 0;
}
