/* The HTTP server on the scripted back end, until SIGTERM. Its arguments are options, as
 * NAME=VALUE, after the kind of model: plain or hybrid. The logits are a hash of the tokens before
 * them, so they don't depend on the batch. With REINS_WISH in the environment, the model is that of
 * replaying_model.h, with that file and the marks in REINS_MARKS. At its end it logs the longest
 * gap between two tokens of a request whose prompt starts with "@". */
#include "replaying_model.h"

#include "core/random.h"
#include "server/server.h"
#include "support/scripted_model.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

/* The first of the words. A sequence that starts with it takes 10 ms for each row of logits, and
 * one that starts with two of it 3 s. */
enum { SLOW_TOKEN = END_TOKEN + 1, SLOW_NS = 10000000, STUCK_SECONDS = 3 };

static void hashed_logits(const void *user, const token_list *tokens, float *logits) {
    const reins_vocab *vocab = user;
    uint64_t key = 0;
    for (size_t i = 0; i < tokens->count; i++) {
        key = random_extend(key, tokens->at[i]);
    }
    for (reins_token token = 0; token < vocab->count; token++) {
        float floor = token > SLOW_TOKEN ? 2.0F : token >= 'a' && token <= 'z' ? 0.0F : -20.0F;
        logits[token] = floor + (float)(3 * random_unit(random_at(key, (uint64_t)token)));
    }
    if (tokens->at[0] == SLOW_TOKEN) {
        bool is_stuck = tokens->count > 1 && tokens->at[1] == SLOW_TOKEN;
        nanosleep(&(struct timespec){is_stuck ? STUCK_SECONDS : 0, SLOW_NS}, NULL);
    }
}

/* In the processor time of the engine's thread, which other load on the machine doesn't change. */
static struct {
    reins_status (*decode)(backend *, const batch_entry *, int32_t, reins_error *);
    int32_t position[SEQUENCES_MAX]; /* of the last token whose logits were wanted */
    double since[SEQUENCES_MAX], longest_ms;
} gaps;

static reins_status decode_and_time(backend *table, const batch_entry *batch, int32_t count,
                                    reins_error *error) {
    struct timespec used;
    must(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0);
    double now = (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
    for (const batch_entry *each = batch; each < batch + count; each++) {
        const token_list *held = &((scripted_model *)table)->held[each->sequence];
        bool is_timed = each->wants_logits && held->count > 0 && held->at[0] == '@';
        if (is_timed && each->position == gaps.position[each->sequence] + 1) {
            gaps.longest_ms = MAX(gaps.longest_ms, now - gaps.since[each->sequence]);
        }
        gaps.position[each->sequence] = is_timed ? each->position : -1;
        gaps.since[each->sequence] = now;
    }
    return gaps.decode(table, batch, count, error);
}

static void log_line(const char *line) {
    (void)fprintf(stderr, "%s\n", line);
}

int main(int argc, char **argv) {
    must(argc >= 2);
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    must(pthread_sigmask(SIG_BLOCK, &endings, NULL) == 0 && signal(SIGPIPE, SIG_IGN) != SIG_ERR);

    reins_options *options = options_from_words(argv + 2);
    reins_vocab *vocab = vocab_of_words("<slow>· the· cat· sat· on· mat· dog·.· and· ran");
    replayer wishes = {0};
    const char *wish_path = getenv("REINS_WISH");
    const char *marks = getenv("REINS_MARKS");
    scripted_model model = wish_path ? replaying_model(&wishes, wish_path, marks ? marks : "")
                                     : scripted_model_of(vocab, hashed_logits, vocab);
    gaps.decode = model.table.decode;
    model.table.decode = decode_and_time;
    model.table.batch_size = 64;
    model.table.sequence_count = options_int(options, OPT_parallel);
    model.table.shares_context = options_on(options, OPT_kv_unified);
    model.table.free_depth = strcmp(argv[1], "hybrid") == 0 ? 0 : INT32_MAX;
    model.table.can_shift = true;
    model.table.free_memory = 4 << 20;
    must(model.table.sequence_count > 0 && model.table.sequence_count <= SEQUENCES_MAX);

    server *running = NULL;
    reins_error error;
    require(server_listen(options, log_line, &running, &error) == REINS_OK &&
                server_start(running, (server_setup){&model.table, NULL, options, "scripted", NULL},
                             &error) == REINS_OK,
            "%s", error.message);
    (void)fprintf(stderr, "listening on %s%s\n", server_url(running),
                  CHECKS_THREADS ? " under ThreadSanitizer" : "");
    int received;
    must(sigwait(&endings, &received) == 0);
    server_close(running);
    (void)fprintf(stderr, "the longest gap was %.1f ms\n", gaps.longest_ms);
    model.table.close(&model.table);
    reins_vocab_free(vocab);
    reins_vocab_free(wishes.vocab);
    array_free(&wishes.wish);
    reins_options_free(options);
    return 0;
}
