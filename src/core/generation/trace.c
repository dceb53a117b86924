#include "core/generation/trace.h"

#include "core/json_writer.h"
#include "core/slice.h"

void reins_generation_trace(reins_generation *generation, reins_trace_sink sink, void *user) {
    generation->trace.sink = sink;
    generation->trace.user = user;
}

const char *finish_name(reins_finish finish) {
    static const char *const names[] = {"running", "stop", "length", "dead_end", "cancelled"};
    return names[finish];
}

static json_writer begin(reins_generation *self, const char *event, int32_t position) {
    json_writer out = writer_start(&self->trace.line);
    writer_open(&out, NULL, '{');
    writer_text(&out, "event", slice_of(event));
    writer_number(&out, "pos", position);
    return out;
}

static bool send(reins_generation *self, json_writer *out) {
    writer_close(out, '}');
    if (!out->failed) {
        self->trace.sink(self->trace.user, out->text->at, out->text->count);
    }
    return !out->failed;
}

static void write_adjustment(const reins_generation *self, const adjustment *change,
                             json_writer *out) {
    static const char *const sources[] = {
        [BY_LOGIT_BIAS] = "logit_bias",
        [BY_IGNORE_EOS] = "ignore_eos",
        [BY_SCRIPT] = "script",
        [BY_BAN] = "ban",
    };
    writer_open(out, NULL, '{');
    writer_number(out, "id", change->token);
    writer_text(out, "text", vocab_text(self->vocab, change->token));
    writer_text(out, "by", slice_of(sources[change->by]));
    writer_number(out, "delta", change->delta);
    if (change->by == BY_SCRIPT) {
        writer_number(out, "line", change->detail);
    }
    writer_close(out, '}');
}

static void write_in_force(const reins_generation *self, json_writer *out) {
    writer_number(out, "phase", self->now.phase + 1);
    writer_open(out, "params", '{');
    for (option_id id = 0; id < SETTING_COUNT; id++) {
        if (self->now.settings[id] != self->config.base[id]) {
            writer_number(out, option_table[id].name, self->now.settings[id]);
        }
    }
    writer_close(out, '}');
    writer_open(out, "adjust", '[');
    for (size_t i = 0; i < self->now.adjustments.count; i++) {
        write_adjustment(self, &self->now.adjustments.at[i], out);
    }
    writer_close(out, ']');
}

static bool trace_phases(reins_generation *self) {
    const phase_event *events = self->script.phases.at;
    size_t index = self->script.phases.count;
    while (events[index - 1].length == generation_length(self)) {
        index--;
    }
    for (; index < self->script.phases.count; index++) {
        if (events[index].exit_of == NO_PHASE) {
            json_writer out = begin(self, "phase", generation_length(self));
            writer_number(&out, "phase", events[index].phase + 1);
            writer_number(&out, "line",
                          script_exit_line(&self->rules->script, events[index].phase - 1));
            if (!send(self, &out)) {
                return false;
            }
        }
    }
    return true;
}

static json_writer begin_rewind(reins_generation *self, int32_t position, const char *by) {
    json_writer out = begin(self, "rewind", position);
    writer_text(&out, "by", slice_of(by));
    return out;
}

static bool trace_ban(reins_generation *self, int32_t position, bool applied) {
    json_writer out = begin_rewind(self, position, "ban");
    writer_text(&out, "match", (slice){self->bans.match_text.at, self->bans.match_text.count});
    if (!applied) {
        writer_boolean(&out, "applied", false);
    }
    return send(self, &out);
}

bool trace_token(reins_generation *self, const verdict *judged, bool applied) {
    if (!self->trace.sink) {
        return true;
    }
    reins_token token = *array_last(&self->tokens);
    json_writer out = begin(self, "token", generation_length(self) - 1);
    writer_number(&out, "id", token);
    writer_text(&out, "text", vocab_text(self->vocab, token));
    write_in_force(self, &out);
    if (judged->finish != REINS_RUNNING) {
        writer_text(&out, "finish", slice_of(finish_name(judged->finish)));
    }
    return send(self, &out) && trace_phases(self) &&
           (judged->banned_from == NO_MATCH || trace_ban(self, judged->banned_from, applied));
}

bool trace_rewind(reins_generation *self, int32_t position, const char *by) {
    if (!self->trace.sink) {
        return true;
    }
    json_writer out = begin_rewind(self, position, by);
    return send(self, &out);
}

bool trace_next(reins_generation *self) {
    if (!self->trace.sink) {
        return true;
    }
    json_writer out = begin(self, "next", generation_length(self));
    write_in_force(self, &out);
    return send(self, &out);
}
