/* GET /metrics, in Prometheus's text format. What llama-server has too keeps its name there. */
#include "core/error.h"
#include "core/slice.h"
#include "server/routes.h"

#include <stdio.h>

typedef struct {
    const char *name, *help;
    double value;
} metric;

static void print_head(FILE *to, const char *name, const char *help) {
    bool counts = slice_ends_with(slice_of(name), "_total");
    (void)fprintf(to, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                  counts ? "counter" : "gauge");
}

static void print_engine(FILE *to, scheduler_figures now) {
    usage_totals used = now.usage;
    const metric all[] = {
        {"llamacpp:prompt_tokens_total", "Prompt tokens decoded.", (double)used.prompt},
        {"llamacpp:prompt_seconds_total", "Time that requests spent on their prompts.",
         used.prompt_ms / 1e3},
        {"llamacpp:tokens_predicted_total", "Tokens generated and kept.", (double)used.generated},
        {"llamacpp:tokens_predicted_seconds_total", "Time that requests spent generating.",
         used.generate_ms / 1e3},
        {"llamacpp:n_decode_total", "Forward passes.", (double)now.passes},
        {"llamacpp:n_tokens_max", "Most tokens that a slot has held.", (double)now.longest},
        {"llamacpp:prompt_tokens_seconds", "Mean prompt tokens a second for one request.",
         ratio_of((double)used.prompt * 1e3, used.prompt_ms)},
        {"llamacpp:predicted_tokens_seconds", "Mean generated tokens a second for one request.",
         ratio_of((double)used.generated * 1e3, used.generate_ms)},
        {"llamacpp:requests_processing", "Generations in a slot.", (double)now.running},
        {"llamacpp:requests_deferred", "Generations waiting for a slot.", (double)now.waiting},
        {"llamacpp:n_busy_slots_per_decode", "Mean busy slots in a forward pass.",
         ratio_of((double)now.busy_slots, (double)now.passes)},
        {"llamacpp:prompt_tokens_cached_total", "Prompt tokens found in the cache.",
         (double)used.cached},
        {"llamacpp:spec_decode_num_drafts_total", "Drafts checked.", (double)used.drafts},
        {"llamacpp:spec_decode_num_draft_tokens_total", "Tokens drafted.", (double)used.drafted},
        {"llamacpp:spec_decode_num_accepted_tokens_total", "Drafted tokens that were right.",
         (double)used.accepted},
        {"reins_prompt_tokens_cached_total", "Prompt tokens found in the cache.",
         (double)used.cached},
        {"reins_ram_cache_bytes", "Memory that conversations without a slot take.",
         (double)now.ram_cache_bytes},
        {"reins_image_tiles_encoded_total", "Images, or tiles of them, that the projector encoded.",
         (double)used.media_encoded},
        {"reins_rewinds_total", "Times that tokens were taken back.", (double)used.rewinds},
        {"reins_draft_tokens_total", "Tokens drafted.", (double)used.drafted},
        {"reins_draft_tokens_accepted_total", "Drafted tokens that were right.",
         (double)used.accepted},
        {"reins_control_seconds_total", "Time in sampling, the controls and drafting.",
         used.control_ms / 1e3},
    };
    for (const metric *each = all; each < all + COUNT_OF(all); each++) {
        print_head(to, each->name, each->help);
        (void)fprintf(to, "%s %.15g\n", each->name, each->value);
    }
}

static void print_compiler(FILE *to, compiler *from) {
    static const char *const kinds[COMPILED_KINDS] = {"bans", "rules", "grammar"};
    static const char name[] = "reins_compile_cache_total";
    print_head(to, name, "Lookups of compiled bans, other rules and grammars.");
    for (compiled_kind kind = 0; kind < COMPILED_KINDS; kind++) {
        int64_t hits;
        int64_t misses;
        cache_count(&from->kept[kind], &hits, &misses);
        (void)fprintf(to, "%s{kind=\"%s\",result=\"hit\"} %lld\n", name, kinds[kind],
                      (long long)hits);
        (void)fprintf(to, "%s{kind=\"%s\",result=\"miss\"} %lld\n", name, kinds[kind],
                      (long long)misses);
    }
}

static void print_requests(FILE *to, const server *at) {
    static const char name[] = "reins_requests_total";
    print_head(to, name, "Requests that have ended, by status; with 499 the client left.");
    for (int status = 0; status < STATUS_LIMIT; status++) {
        if (at->answered[status] > 0) {
            (void)fprintf(to, "%s{status=\"%d\"} %lld\n", name, status,
                          (long long)at->answered[status]);
        }
    }
}

reins_status route_metrics(http_request *self, reins_error *error) {
    if (!options_on(self->server->setup.defaults, OPT_metrics)) {
        return http_request_refuse(self, REFUSED_UNSUPPORTED, error,
                                   "/metrics is off, by --metrics=off");
    }
    char *text = NULL;
    size_t size = 0;
    FILE *to = open_memstream(&text, &size);
    if (!to) {
        return error_memory(error);
    }
    print_engine(to, scheduler_count(self->server->scheduler));
    print_compiler(to, &self->server->planner.compiler);
    print_requests(to, self->server);
    bool is_whole = fclose(to) == 0;
    if (is_whole) {
        http_send(self->call, 200, "text/plain; version=0.0.4", (slice){text, size});
    }
    free(text);
    return is_whole ? REINS_OK : error_memory(error);
}
