/* A long text is tokenised in parts. It must get the tokens that libllama gives it whole. */
#include "core/random.h"
#include "engine/llama/state.h"
#include "real_model.h"

#include <stdio.h>

static const char *const WORDS[] = {
    "the",     " quick", "  fox", "don't",      "'s",    " 1234567",   "3.14",
    "\n",      "\n\n",   ".",     ", ",         " café", "日本語",     "。",
    "e\u0301", " \t",    "</s>",  "<|im_end|>", "<s>",   "HTTPServer", "_x"};

static void make_text(buffer *text, uint64_t seed) {
    for (uint64_t i = 0; text->count < 300000; i++) {
        const char *word = WORDS[random_at(seed, i) % COUNT_OF(WORDS)];
        must(buffer_append(text, word, strlen(word)));
    }
}

static void compare(backend *model, slice text, unsigned how, uint64_t seed) {
    token_list ours = {0};
    must(model->tokenize(model, text, how, NEVER_CANCEL, &ours, NULL) == REINS_OK);
    int32_t room = 4 * (int32_t)text.size;
    llama_token *theirs = malloc((size_t)room * sizeof *theirs);
    must(theirs);
    int32_t count = llama_tokenize(((backend_state *)model)->tokenizer.vocab, text.bytes,
                                   (int32_t)text.size, theirs, room, false, how != TOKENIZE_PLAIN);
    require((size_t)count == ours.count &&
                memcmp(ours.at, theirs, ours.count * sizeof *theirs) == 0,
            "seed %d: %zu tokens, and libllama has %d", (int)seed, ours.count, count);
    free(theirs);
    array_free(&ours);
}

/* Usage: tokenizing_twin MODEL */
int main(int argc, char **argv) {
    must(argc == 2);
    reins_options *options = reins_options_new();
    backend *model = open_model(argv[1], options, 1);
    int texts = 0;
    for (uint64_t seed = 1; seed <= 4; seed++, texts++) {
        buffer text = {0};
        make_text(&text, seed);
        compare(model, (slice){text.at, text.count}, seed % 2 ? TOKENIZE_START : TOKENIZE_PLAIN,
                seed);
        array_free(&text);
    }
    printf("{\"texts\": %d}\n", texts);
    model->close(model);
    reins_options_free(options);
    return 0;
}
