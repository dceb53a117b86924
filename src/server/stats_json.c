#include "server/stats_json.h"

#include "core/clock.h"

#include <float.h>
#include <math.h>

static json_t *entry_of(const completion *self, reins_choice choice, slice text) {
    bool is_linear = options_on(self->options, OPT_post_sampling_probs);
    slice bytes = vocab_text(self->plan.compiled.rules.vocab, choice.token);
    return json_pack("{si so so sf}", "id", choice.token, "token", json_of_bytes(text), "bytes",
                     json_of_piece(bytes), is_linear ? "prob" : "logprob",
                     is_linear ? expf(choice.logprob) : fmaxf(choice.logprob, -FLT_MAX));
}

json_t *token_logprobs_json(const completion *self, reins_token token, slice text,
                            const reins_choice *choices, size_t count) {
    json_t *top = json_array();
    for (size_t i = 1; i < count && i <= (size_t)self->top_logprobs; i++) {
        json_array_append_new(
            top, entry_of(self, choices[i],
                          vocab_text(self->plan.compiled.rules.vocab, choices[i].token)));
    }
    json_t *entry = entry_of(self, count > 0 ? choices[0] : (reins_choice){token, 0}, text);
    bool is_linear = options_on(self->options, OPT_post_sampling_probs);
    json_object_set_new(entry, is_linear ? "top_probs" : "top_logprobs", top);
    return json_written(entry);
}

size_t token_logprobs_text_size(const json_t *written) {
    json_t *entry = json_written_read(written);
    size_t size = json_string_length(json_object_get(entry, "token"));
    json_decref(entry);
    return size;
}

json_t *progress_json(const completion *self, const choice_output *from, const fed_item *item) {
    return json_pack("{sI sI si sI}", "total", (json_int_t)from->task->prompt->count, "cache",
                     (json_int_t)item->size, "processed", item->value, "time_ms",
                     (json_int_t)(clock_ms() - self->http->began));
}

json_t *timings_json(usage_totals used) {
    double prompt = (double)used.prompt;
    double generated = (double)used.generated;
    return json_pack("{sI sI sf sf sf sI sf sf sf sI sI sI sf}", "cache_n", (json_int_t)used.cached,
                     "prompt_n", (json_int_t)used.prompt, "prompt_ms", used.prompt_ms,
                     "prompt_per_token_ms", ratio_of(used.prompt_ms, prompt), "prompt_per_second",
                     ratio_of(1e3 * prompt, used.prompt_ms), "predicted_n",
                     (json_int_t)used.generated, "predicted_ms", used.generate_ms,
                     "predicted_per_token_ms", ratio_of(used.generate_ms, generated),
                     "predicted_per_second", ratio_of(1e3 * generated, used.generate_ms), "draft_n",
                     (json_int_t)used.drafted, "draft_n_accepted", (json_int_t)used.accepted,
                     "rewind_n", (json_int_t)used.rewinds, "control_ms", used.control_ms);
}

json_t *with_timings_so_far(const completion *self, const choice_output *from, json_t *event) {
    if (self->order.reports_timings) {
        usage_totals used = from->task->so_far;
        used.generated = from->released;
        json_object_set_new(event, "timings", timings_json(used));
    }
    return event;
}

/* A prompt counts once, however many choices it has. */
json_t *usage_json(const completion *self) {
    json_int_t prompt = 0;
    json_int_t cached = 0;
    json_int_t generated = 0;
    for (size_t i = 0; i < self->order.tasks.count; i++) {
        const task *each = &self->order.tasks.at[i];
        bool is_first = i % (size_t)self->n_choices == 0;
        prompt += is_first ? (json_int_t)each->prompt->count : 0;
        cached += is_first ? each->outcome.usage.cached : 0;
        generated += each->outcome.usage.generated;
    }
    return json_pack("{sI sI sI s{sI}}", "completion_tokens", generated, "prompt_tokens", prompt,
                     "total_tokens", prompt + generated, "prompt_tokens_details", "cached_tokens",
                     cached);
}
