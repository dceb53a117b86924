#include "plan/chat_fit.h"

#include "chat/fields.h"
#include "core/error.h"

/* `*fits` is false, and the status an error, also if the context refused it. */
static reins_status tokenize(plan *made, const plan_request *request, bool *fits,
                             reins_error *error) {
    prompt_text given = {
        .text = {made->chat.text.count > 0 ? made->chat.text.at : "", made->chat.text.count},
        .cuts = &made->chat.cuts,
        .images = &request->chat->images,
        .lead = request->lead};
    reins_status status = prompts_add_text(&made->prompts, &given, error);
    *fits = status == REINS_OK ? made->prompts.all.at[0].cells.count <= request->length_max
                               : made->prompts.refused_length == 0;
    return status;
}

/* Plans the chat again, without what comes before the message `first`. */
static reins_status retry_from(plan *made, const plan_request *request, size_t first, bool *fits,
                               reins_error *error) {
    const chat_request *whole = request->chat;
    chat_request shorter = *whole; /* shares all but the list of messages */
    shorter.messages.at = NULL;
    shorter.messages.count = shorter.messages.capacity = 0;
    bool is_copied = true;
    for (size_t i = 0; is_copied && i < whole->messages.count; i++) {
        chat_message message = whole->messages.at[i];
        is_copied = (i < first && !text_is(message.role, "system")) ||
                    array_push(&shorter.messages, message);
    }
    chat_prompt_free(&made->chat);
    made->chat = (chat_prompt){0};
    prompts_free(&made->prompts);
    made->prompts.was_cut = true;
    *fits = true; /* so that any other error ends the search */
    reins_status status = is_copied ? chat_prompt_render(&made->chat, made->planner->profile,
                                                         &shorter, request->options, error)
                                    : error_memory(error);
    array_free(&shorter.messages);
    return status == REINS_OK ? tokenize(made, request, fits, error) : status;
}

/* A binary search among `starts`, of which the last is taken whether or not it fits. */
static reins_status search(plan *made, const plan_request *request, const offset_list *starts,
                           reins_error *error) {
    size_t low = 0;
    size_t high = starts->count - 1;
    bool fits;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        reins_status status = retry_from(made, request, starts->at[middle], &fits, error);
        TRY(fits ? status : REINS_OK);
        low = fits ? low : middle + 1;
        high = fits ? middle : high;
    }
    return retry_from(made, request, starts->at[high], &fits, error);
}

reins_status chat_fit_prompt(plan *made, const plan_request *request, reins_error *error) {
    bool fits;
    reins_status status = tokenize(made, request, &fits, error);
    if (fits || request->length_max == 0) {
        return status;
    }
    offset_list starts = {0}; /* the user's messages that have something to drop before them */
    bool has_older = false;
    bool is_listed = true;
    for (size_t i = 0; is_listed && i < request->chat->messages.count; i++) {
        slice role = request->chat->messages.at[i].role;
        is_listed = !has_older || !text_is(role, "user") || array_push(&starts, i);
        has_older |= !text_is(role, "system");
    }
    status = !is_listed         ? error_memory(error)
             : starts.count > 0 ? search(made, request, &starts, error)
                                : status;
    array_free(&starts);
    return status;
}
