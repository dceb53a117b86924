/* reins phrases */
#include "cli/command.h"
#include "cli/phrases/chat_log.h"
#include "cli/phrases/counting.h"
#include "cli/report.h"

static reins_status read_files(const invocation *call, corpus *into, reins_error *error) {
    const string_list *baselines = &call->options->texts[OPT_baseline];
    for (size_t i = 0; i < call->operands.count && !*call->interrupted; i++) {
        TRY(chat_log_read(call->operands.at[i], false, into, error));
    }
    for (size_t i = 0; i < string_list_count(baselines) && !*call->interrupted; i++) {
        TRY(chat_log_read(string_list_get(baselines, i).bytes, true, into, error));
    }
    if (into->word_count[BY_MODEL] == 0) {
        return error_input(
            error, "the files hold no reply of a model, such as a message whose role is assistant");
    }
    if (string_list_count(baselines) > 0 && into->word_count[BY_BASELINE] == 0) {
        return error_input(error, "the baseline holds no words");
    }
    corpus_finish(into);
    return REINS_OK;
}

/* A JSON list with an entry on each line, so that it is easy to strike one out. */
static reins_status print_list(const corpus *text, const phrase_ranking *ranked,
                               reins_error *error) {
    buffer spelled = {0};
    bool fits = true;
    printf("[");
    for (size_t i = 0; fits && i < ranked->phrases.count; i++) {
        const phrase *each = &ranked->phrases.at[i];
        spelled.count = 0;
        fits = corpus_spell(text, each->place, each->length, &spelled);
        /* A phrase has only letters, spaces, commas, hyphens and apostrophes. */
        printf("%s\n  [\"%s\", %u%s]", i > 0 ? "," : "", fits ? spelled.at : "", each->replies,
               each->is_opening ? ", \"opening\"" : "");
    }
    printf("\n]\n");
    array_free(&spelled);
    return fits ? REINS_OK : error_memory(error);
}

static reins_status find_phrases(const invocation *call, corpus *text, phrase_ranking *ranked,
                                 reins_error *error) {
    TRY(read_files(call, text, error));
    if (!phrases_rank(text, (size_t)options_int(call->options, OPT_max_phrases), ranked)) {
        return error_memory(error);
    }
    report("%zu words in %zu different replies, beside %zu of the user's and %zu of a baseline",
           text->word_count[BY_MODEL], text->text_count[BY_MODEL], text->word_count[BY_USER],
           text->word_count[BY_BASELINE]);
    if (ranked->phrases.count == 0) {
        report("no phrase stands out; one must be in at least %d replies", PHRASE_REPLIES_MIN);
    }
    return *call->interrupted ? REINS_OK : print_list(text, ranked, error);
}

reins_status command_phrases(invocation *call, reins_error *error) {
    if (call->operands.count == 0) {
        return error_input(error, "name some saved chats, as in `reins phrases chats/*.jsonl`");
    }
    corpus text = {0};
    phrase_ranking ranked = {0};
    reins_status status = find_phrases(call, &text, &ranked, error);
    phrase_ranking_free(&ranked);
    corpus_free(&text);
    return status;
}
