#include "cli/bench/workload.h"

#include "core/error.h"
#include "core/random.h"
#include "core/slice.h"

#include <math.h>

enum { WORD_MAX = 16, HEAD_TOKENS = 64 };
enum { KEY_PIECES = 1, KEY_BANS, KEY_BULK, KEY_HEAD, KEY_HISTORY };

/* Letters about as often as English has them, half of the words after a space. */
static slice make_word(uint64_t key, size_t shortest, size_t longest, char out[WORD_MAX]) {
    static const char letters[] = "eeeeeetttttaaaaooooiiiinnnnsssshhhrrrddlluucmwfgypbvkjxqz";
    size_t size = shortest + random_at(key, 0) % (longest - shortest + 1);
    for (size_t i = 0; i < size; i++) {
        out[i] = letters[random_at(key, i + 1) % (sizeof letters - 1)];
    }
    if (random_at(key, WORD_MAX + 1) % 2) {
        out[0] = ' ';
    }
    return (slice){out, size};
}

reins_vocab *workload_vocab(int32_t size) {
    char (*words)[WORD_MAX] = malloc((size_t)size * sizeof *words);
    reins_piece *pieces = malloc((size_t)size * sizeof *pieces);
    reins_vocab *vocab = NULL;
    if (words && pieces) {
        for (reins_token token = 0; token < size; token++) {
            slice word = make_word(random_extend(KEY_PIECES, token), 2, 7, words[token]);
            pieces[token] = (reins_piece){word.bytes, (uint32_t)word.size, 0};
        }
        vocab = reins_vocab_new(pieces, size, NULL, NULL, NULL);
    }
    free(words);
    free(pieces);
    return vocab;
}

static double normal(uint64_t key) {
    return sqrt(-2 * log(random_unit(random_at(key, 0)))) *
           cos(2 * M_PI * random_unit(random_at(key, 1)));
}

void workload_logits(float *rows, int32_t size, logits_shape shape) {
    for (size_t i = 0; i < WORKLOAD_ROWS * (size_t)size; i++) {
        rows[i] = (float)(normal(random_at(KEY_BULK, i)) * (shape == LOGITS_PEAKED ? 2.5 : 1));
    }
    for (size_t i = 0; shape == LOGITS_PEAKED && i < (size_t)WORKLOAD_ROWS * HEAD_TOKENS; i++) {
        uint64_t key = random_at(KEY_HEAD, i);
        size_t row = i / HEAD_TOKENS;
        rows[row * (size_t)size + key % (size_t)size] =
            (float)(20 - 2 * log((double)(1 + i % HEAD_TOKENS)) + normal(key) / 2);
    }
}

static reins_status record_tokens(backend *model, const token_list *tokens, float *rows,
                                  reins_error *error) {
    size_t size = (size_t)model->vocab->count;
    int32_t skipped = (int32_t)tokens->count - WORKLOAD_ROWS;
    for (int32_t at = 0; (size_t)at < tokens->count; at++) {
        TRY(model->decode(model, &(batch_entry){tokens->at[at], at, 0, true}, 1, error));
        if (at >= skipped) {
            memcpy(rows + (size_t)(at - skipped) * size, model->logits(model, 0),
                   size * sizeof *rows);
        }
    }
    return REINS_OK;
}

/* A generation that drew an end token would end the measurement. */
static void lower_end_tokens(const reins_vocab *vocab, float *row) {
    float lowest = row[0];
    for (reins_token token = 1; token < vocab->count; token++) {
        lowest = MIN(lowest, row[token]);
    }
    for (size_t i = 0; i < vocab->ends.count; i++) {
        row[vocab->ends.at[i]] = lowest - 100;
    }
}

reins_status workload_record(backend *model, float *rows, reins_error *error) {
    /* More words than there are rows. */
    static const char paragraph[] =
        "The ferry was late again, so Marta sat on her suitcase and counted gulls. A boy with a "
        "bucket asked her where she was going. \"North,\" she said, \"as far as the boat goes, and "
        "then a little further on foot.\"";
    token_list tokens = {0};
    reins_status status =
        model->tokenize(model, slice_of(paragraph), TOKENIZE_PROMPT, NEVER_CANCEL, &tokens, error);
    if (status == REINS_OK) {
        status = record_tokens(model, &tokens, rows, error);
    }
    for (size_t row = 0; status == REINS_OK && row < WORKLOAD_ROWS; row++) {
        lower_end_tokens(model->vocab, rows + row * (size_t)model->vocab->count);
    }
    model->truncate(model, 0, 0);
    array_free(&tokens);
    return status;
}

bool workload_history(token_list *tokens, size_t count) {
    if (!array_reserve(tokens, count)) {
        return false;
    }
    size_t distance = 0;
    for (size_t at = tokens->count; at < count; at++) {
        uint64_t bits = random_at(KEY_HISTORY, at);
        if (at == 0 || bits % 4 == 0) {
            distance = at > 0 && bits / 4 % 4 == 0 ? 1 + (bits >> 32) % at : 0;
        }
        tokens->at[at] =
            distance > 0 ? tokens->at[at - distance] : (reins_token)pow(20000, random_unit(bits));
    }
    tokens->count = count;
    return true;
}

reins_status workload_bans(reins_options *options, int count, reins_error *error) {
    for (int i = 0; i < count; i++) {
        char word[WORD_MAX];
        TRY(options_set(options, OPT_banned_strings,
                        make_word(random_extend(KEY_BANS, i), 9, WORD_MAX, word), error));
    }
    return REINS_OK;
}
