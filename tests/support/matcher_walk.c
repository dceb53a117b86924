#include "support/matcher_walk.h"

enum { BATCH = 200 };

grammar_matcher *matcher_of(const grammar *compiled) {
    grammar_matcher *matcher;
    reins_error error;
    require(compiled->start(compiled, &matcher, &error) == REINS_OK, "%s", error.message);
    return matcher;
}

bool matcher_allows(grammar_matcher *matcher, reins_token token) {
    int32_t count = 1;
    reins_error error;
    require(matcher->filter(matcher, &token, &count, &error) == REINS_OK, "%s", error.message);
    return count == 1;
}

static void push(grammar_matcher *matcher, reins_token token) {
    reins_error error;
    require(matcher->push(matcher, token, &error) == REINS_OK, "%s", error.message);
}

bool grammar_matches(const grammar *compiled, const reins_vocab *vocab, const char *text) {
    token_list tokens = {0};
    must(vocab_spell(vocab, slice_of(text), &tokens, NULL) == REINS_OK);
    grammar_matcher *matcher = matcher_of(compiled);
    size_t pushed = 0;
    while (pushed < tokens.count && matcher_allows(matcher, tokens.at[pushed])) {
        push(matcher, tokens.at[pushed++]);
    }
    bool matches = pushed == tokens.count && matcher_allows(matcher, vocab->ends.at[0]);
    matcher->free(matcher);
    array_free(&tokens);
    return matches;
}

static void compare_with_fresh(const matcher_walk *walk, const token_list *tokens,
                               const uint32_t *words) {
    grammar_matcher *fresh = matcher_of(walk->grammar);
    for (size_t i = 0; i < tokens->count; i++) {
        push(fresh, tokens->at[i]);
    }
    for (reins_token first = 0; first < walk->vocab->count; first += BATCH) {
        reins_token batch[BATCH];
        int32_t asked = MIN(BATCH, walk->vocab->count - first);
        for (int32_t i = 0; i < asked; i++) {
            batch[i] = first + i;
        }
        int32_t kept = asked;
        must(fresh->filter(fresh, batch, &kept, NULL) == REINS_OK);
        for (int32_t token = first, next = 0; token < first + asked; token++) {
            bool filtered = next < kept && batch[next] == token;
            require(filtered == mask_has(words, token), "token %d after %zu", token, tokens->count);
            next += filtered;
        }
    }
    fresh->free(fresh);
}

/* Half the time one that ends in punctuation, or a walk would never leave a string. */
static reins_token pick(dice *from, const matcher_walk *walk, const uint32_t *words) {
    bool wants_punctuation = one_in(from, 2);
    int count = walk->choices ? (int)walk->choices->count : walk->vocab->count;
    token_list allowed[2] = {{0}};
    for (int i = 0; i < count; i++) {
        reins_token token = walk->choices ? walk->choices->at[i] : i;
        slice text = vocab_text(walk->vocab, token);
        if (mask_has(words, token) && !vocab_is(walk->vocab, token, REINS_PIECE_END)) {
            must(array_push(&allowed[0], token));
            if (text.size > 0 && strchr("\"]}),", text.bytes[text.size - 1])) {
                must(array_push(&allowed[1], token));
            }
        }
    }
    const token_list *among = &allowed[wants_punctuation && allowed[1].count > 0];
    reins_token picked =
        among->count > 0 ? among->at[roll(from, (int)among->count)] : REINS_NO_TOKEN;
    array_free(&allowed[0]);
    array_free(&allowed[1]);
    return picked;
}

void walk_at_random(dice *from, const matcher_walk *walk) {
    grammar_matcher *matcher = matcher_of(walk->grammar);
    token_list tokens = {0};
    must(array_reserve(&tokens, (size_t)walk->steps));
    int32_t settled = 0;
    for (int step = 0; step < walk->steps; step++) {
        const uint32_t *words;
        reins_error error;
        require(matcher->mask(matcher, &words, &error) == REINS_OK, "%s", error.message);
        compare_with_fresh(walk, &tokens, words);
        if (walk->visit) {
            walk->visit(walk->user, &tokens, words);
        }
        reins_token token = pick(from, walk, words);
        int32_t held = (int32_t)tokens.count - settled;
        if (token == REINS_NO_TOKEN || one_in(from, 6)) {
            int taken_back = roll(from, 6);
            tokens.count -= (size_t)MIN(taken_back, held);
            matcher->rewind(matcher, (int32_t)tokens.count);
            continue;
        }
        push(matcher, token);
        must(array_push(&tokens, token));
        if (one_in(from, 8)) {
            settled += roll(from, held + 1);
            matcher->settle(matcher, settled);
        }
    }
    array_free(&tokens);
    matcher->free(matcher);
}
