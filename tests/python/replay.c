/* Usage: replay VOCAB LOGITS [NAME VALUE]...
 * A host in plain C, for the Python package to agree with. It samples from each row of LOGITS in
 * turn, and prints each step's position and token. VOCAB has the number of tokens, and then the
 * flags, size and bytes of each. Numbers take four bytes. */
#include "reins.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TOKENS_MAX = 1 << 18, BYTES_MAX = 1 << 22 };

static reins_error error = {.message = "can't read the files"};

static void require(int condition) {
    if (!condition) {
        (void)fprintf(stderr, "replay: %s\n", error.message);
        exit(1);
    }
}

static uint32_t read_number(FILE *file) {
    uint32_t number;
    require(fread(&number, sizeof number, 1, file) == 1);
    return number;
}

static reins_vocab *read_vocab(const char *path, uint32_t *count) {
    static reins_piece pieces[TOKENS_MAX];
    static char bytes[BYTES_MAX];
    FILE *file = fopen(path, "rb");
    require(file != NULL);
    *count = read_number(file);
    require(*count <= TOKENS_MAX);
    size_t used = 0;
    for (uint32_t token = 0; token < *count; token++) {
        uint32_t flags = read_number(file);
        uint32_t size = read_number(file);
        require(size <= BYTES_MAX - used && fread(bytes + used, 1, size, file) == size);
        pieces[token] = (reins_piece){bytes + used, size, flags};
        used += size;
    }
    (void)fclose(file);
    return reins_vocab_new(pieces, (int32_t)*count, NULL, NULL, &error);
}

static void replay(reins_generation *generation, const char *path, uint32_t count) {
    static float logits[TOKENS_MAX];
    FILE *file = fopen(path, "rb");
    require(file != NULL);
    for (reins_step step = {0}; step.finish == REINS_RUNNING;) {
        require(fread(logits, sizeof *logits, count, file) == count);
        require(reins_generation_sample(generation, logits, &step, &error) == REINS_OK);
        printf("%d %d\n", step.position, step.token);
    }
    (void)fclose(file);
}

int main(int argc, char **argv) {
    require(argc >= 3);
    uint32_t count;
    reins_vocab *vocab = read_vocab(argv[1], &count);
    reins_options *options = reins_options_new();
    require(vocab && options);
    for (int i = 3; i + 1 < argc; i += 2) {
        const char *value = argv[i + 1];
        require(reins_options_set(options, argv[i], value, strlen(value), &error) == REINS_OK);
    }
    reins_rules *rules = reins_rules_new(vocab, options, &error);
    require(rules != NULL);
    reins_generation *generation = reins_generation_new(rules, options, NULL, 0, &error);
    require(generation != NULL);
    replay(generation, argv[2], count);
    reins_generation_free(generation);
    reins_rules_free(rules);
    reins_options_free(options);
    reins_vocab_free(vocab);
    return 0;
}
