/* reins-logits MODEL TEXT: what libllama makes of a text, for check_conversion.py. Writes, in the
 * machine's byte order, the number of tokens and their ids as int32, then each one's logits. */
#include <llama.h>
#include <stdio.h>
#include <string.h>

enum { TOKENS_MAX = 512 };

static bool write_logits(struct llama_model *model, struct llama_context *context,
                         const char *text) {
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    llama_token tokens[TOKENS_MAX];
    int32_t count =
        llama_tokenize(vocab, text, (int32_t)strlen(text), tokens, TOKENS_MAX, true, true);
    if (count <= 0 || fwrite(&count, sizeof count, 1, stdout) != 1 ||
        fwrite(tokens, sizeof *tokens * (size_t)count, 1, stdout) != 1) {
        return false;
    }
    /* A token at a time, as when generating: large batches take another, more exact, kernel. */
    size_t row_size = sizeof(float) * (size_t)llama_vocab_n_tokens(vocab);
    for (int32_t i = 0; i < count; i++) {
        if (llama_decode(context, llama_batch_get_one(&tokens[i], 1)) != 0 ||
            fwrite(llama_get_logits_ith(context, -1), row_size, 1, stdout) != 1) {
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        (void)fputs("usage: reins-logits MODEL TEXT\n", stderr);
        return 2;
    }
    ggml_backend_load_all_from_path(LLAMA_LIB_DIR);
    llama_backend_init();
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = TOKENS_MAX;
    params.n_threads = params.n_threads_batch = 1;
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    struct llama_context *context = model ? llama_init_from_model(model, params) : NULL;
    bool written = context && write_logits(model, context, argv[2]);
    llama_free(context);
    llama_model_free(model);
    return written ? 0 : 1;
}
