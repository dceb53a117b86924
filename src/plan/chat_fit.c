#include "plan/chat_fit.h"

#include "chat/fields.h"
#include "core/error.h"

static bool has_role(const chat_request *chat, size_t index, const char *role) {
    return text_is(chat->messages.at[index].role, role);
}

/* Renders the chat from the message `first` on. Of the earlier ones the system's stay, and so does
 * the user's that began the turn, since some templates refuse a chat without one. */
static reins_status render_from(plan *made, const plan_request *request, size_t first,
                                reins_error *error) {
    const chat_request *whole = request->chat;
    size_t question = first;
    while (question > 0 && !has_role(whole, question, "user")) {
        question--;
    }
    chat_request shorter = *whole; /* shares all but the list of messages */
    shorter.messages.at = NULL;
    shorter.messages.count = shorter.messages.capacity = 0;
    bool is_copied = true;
    for (size_t i = 0; is_copied && i < whole->messages.count; i++) {
        bool stays = i >= first || i == question || has_role(whole, i, "system");
        is_copied = !stays || array_push(&shorter.messages, whole->messages.at[i]);
    }
    reins_status status = is_copied
                              ? chat_prompt_render(&made->chat, made->planner->profile, &shorter,
                                                   request->options, request->cancel, error)
                              : error_memory(error);
    array_free(&shorter.messages);
    return status;
}

/* Replaces the plan's prompt by that of the chat from the message `first` on. `*fits` is false only
 * if that is too long, and the status is then an error if the context refused it. */
static reins_status try_from(plan *made, const plan_request *request, size_t first, bool *fits,
                             reins_error *error) {
    chat_prompt_free(&made->chat);
    made->chat = (chat_prompt){0};
    prompts_free(&made->prompts);
    made->prompts.was_cut = first > 0;
    *fits = true;
    TRY(render_from(made, request, first, error));
    prompt_text given = {
        .text = {made->chat.text.count > 0 ? made->chat.text.at : "", made->chat.text.count},
        .cuts = &made->chat.cuts,
        .images = &request->chat->images,
        .lead = request->lead};
    reins_status status = prompts_add_text(&made->prompts, &given, error);
    *fits = status == REINS_OK ? request->length_max == 0 ||
                                     made->prompts.all.at[0].cells.count <= request->length_max
                               : made->prompts.refused_length == 0;
    return status;
}

/* ---- Chats of very many messages ---- */

/* An end of the chat that is too long already. */
typedef struct {
    size_t first;  /* its first message; 0 if none was found */
    size_t length; /* in tokens, if the context refused it */
} long_end;

/* Other faults are left for the whole chat to show. Rendering changes options, so this has a copy.
 */
static reins_status try_end(const plan *made, plan_request request, size_t first, long_end *found,
                            reins_error *error) {
    if (!(request.options = options_copy(request.options))) {
        return error_memory(error);
    }
    plan trial = {.planner = made->planner, .prompts = made->prompts};
    bool fits;
    (void)try_from(&trial, &request, first, &fits, &(reins_error){0});
    *found = fits ? *found : (long_end){first, trial.prompts.refused_length};
    plan_free(&trial);
    reins_options_free(request.options);
    return cancel_poll(request.cancel, error);
}

/* Many templates take time with the square of the messages. So ever longer ends of a chat are tried
 * first, and what is rendered is never much more than the context holds. */
static reins_status find_long_end(const plan *made, const plan_request *request, long_end *found,
                                  reins_error *error) {
    enum { MESSAGES_MIN = 256, TOKENS_PER_MESSAGE = 16 };
    const chat_request *chat = request->chat;
    size_t total = chat->messages.count;
    size_t count =
        (size_t)MAX(MESSAGES_MIN, made->planner->model->context_size / TOKENS_PER_MESSAGE);
    for (; found->first == 0 && 2 * count <= total; count *= 2) {
        size_t first = total - count;
        while (first < total && !has_role(chat, first, "user") &&
               !has_role(chat, first, "assistant")) {
            first++;
        }
        TRY(first < total ? try_end(made, *request, first, found, error) : REINS_OK);
    }
    return REINS_OK;
}

/* ---- Dropping turns ---- */

/* The user's messages that have something to drop before them. */
static bool list_starts(const chat_request *chat, offset_list *starts) {
    bool has_older = false;
    for (size_t i = 0; i < chat->messages.count; i++) {
        if (has_older && has_role(chat, i, "user") && !array_push(starts, i)) {
            return false;
        }
        has_older |= !has_role(chat, i, "system");
    }
    return true;
}

/* A binary search among the `starts` after the message `too_early`. The last of them is taken
 * whether or not it fits. */
static reins_status search(plan *made, const plan_request *request, const offset_list *starts,
                           size_t too_early, reins_error *error) {
    size_t low = 0;
    size_t high = starts->count - 1;
    while (low < high && starts->at[low] <= too_early) {
        low++;
    }
    bool fits;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        reins_status status = try_from(made, request, starts->at[middle], &fits, error);
        TRY(fits ? status : REINS_OK);
        low = fits ? low : middle + 1;
        high = fits ? middle : high;
    }
    return try_from(made, request, starts->at[high], &fits, error);
}

/* `starts` is empty if no turn may be dropped. */
static reins_status fit(plan *made, const plan_request *request, const offset_list *starts,
                        reins_error *error) {
    long_end found = {0};
    bool must_fit = made->prompts.is_served && !made->prompts.only_counts;
    TRY(must_fit ? find_long_end(made, request, &found, error) : REINS_OK);
    if (starts->count == 0 && found.length > 0) {
        return prompts_refuse_longer(&made->prompts, found.length, error);
    }
    if (starts->count == 0 || found.first == 0) {
        bool fits;
        reins_status status = try_from(made, request, 0, &fits, error);
        if (fits || starts->count == 0) {
            return status;
        }
    }
    return search(made, request, starts, found.first, error);
}

reins_status chat_fit_prompt(plan *made, const plan_request *request, reins_error *error) {
    if (request->skips & SKIP_TOKENS) {
        return render_from(made, request, 0, error);
    }
    offset_list starts = {0};
    reins_status status = request->length_max == 0 || list_starts(request->chat, &starts)
                              ? fit(made, request, &starts, error)
                              : error_memory(error);
    array_free(&starts);
    return status;
}
