#include "core/generation/trace.h"

#include "core/generation/trace_rules.h"
#include "core/slice.h"
#include "core/utf8.h"

void reins_generation_trace(reins_generation *generation, reins_trace_sink sink, void *user) {
    generation->trace.sink = sink;
    generation->trace.user = user;
}

/* `index` counts the prefill's tokens too, and the trace does not. */
static json_writer begin(reins_generation *self, const char *event, int32_t index) {
    json_writer out = writer_start(&self->trace.line);
    writer_open(&out, NULL, '{');
    writer_text(&out, "event", slice_of(event));
    writer_number(&out, "pos", MAX(index - generation_start(self), 0));
    return out;
}

static bool send(reins_generation *self, json_writer *out) {
    writer_close(out, '}');
    if (!out->failed) {
        self->trace.sink(self->trace.user, out->text->at, out->text->count);
    }
    return !out->failed;
}

static void open_token(const reins_generation *self, reins_token token, json_writer *out) {
    writer_open(out, NULL, '{');
    writer_number(out, "id", token);
    writer_text(out, "text", vocab_text(self->vocab, token));
}

static void write_script_line(int32_t detail, json_writer *out) {
    writer_number(out, "line", detail % SCRIPT_LINES_MAX);
    int32_t script_index = detail / SCRIPT_LINES_MAX;
    if (script_index > 0) {
        writer_number(out, "script", script_index + 1);
    }
}

static void write_adjustments(const reins_generation *self, const adjustment_list *list,
                              json_writer *out) {
    static const struct {
        const char *name, *detail;
    } sources[] = {
        [BY_LOGIT_BIAS] = {"logit_bias", NULL},  [BY_IGNORE_EOS] = {"ignore_eos", NULL},
        [BY_SCRIPT] = {"script", NULL},          [BY_BAN] = {"ban", NULL},
        [BY_REASONING] = {"reasoning", NULL},    [BY_GRAMMAR] = {"grammar", NULL},
        [BY_PENALTIES] = {"penalties", "count"}, [BY_DRY] = {"dry", "length"},
        [BY_SEQREP] = {"seqrep", "length"},      [BY_RULE] = {"rule", NULL},
        [BY_LOOP] = {"loop", "length"},          [BY_REUSE] = {"reuse", NULL},
    };
    for (size_t i = 0; i < list->count; i++) {
        const adjustment *change = &list->at[i];
        open_token(self, change->token, out);
        writer_text(out, "by", slice_of(sources[change->by].name));
        writer_number(out, "delta", change->delta);
        if (change->by == BY_SCRIPT) {
            write_script_line(change->detail, out);
        } else if (change->by == BY_RULE) {
            trace_rule_line(self, change->detail, out);
        } else if (sources[change->by].detail) {
            writer_number(out, sources[change->by].detail, change->detail);
        }
        if (change->by == BY_PENALTIES && self->now.settings[OPT_penalty_repeat] != 1) {
            writer_number(out, "divisor", self->now.settings[OPT_penalty_repeat]);
        }
        writer_close(out, '}');
    }
}

static int by_token(const void *a, const void *b) {
    return ((const adjustment *)a)->token - ((const adjustment *)b)->token;
}

static void write_choices(const reins_generation *self, json_writer *out) {
    const choice_list *choices = &self->now.choices;
    writer_number(out, "logprob", choices->at[0].logprob);
    writer_open(out, "top", '[');
    for (size_t i = 1; i < choices->count; i++) {
        open_token(self, choices->at[i].token, out);
        writer_number(out, "logprob", choices->at[i].logprob);
        writer_close(out, '}');
    }
    writer_close(out, ']');
}

static void write_constraints(const in_force *now, json_writer *out) {
    if (now->in_reasoning) {
        writer_boolean(out, "reasoning", true);
    }
    if (now->forced != REINS_NO_TOKEN) {
        writer_number(out, "forced", now->forced);
    }
    if (now->has_grammar) {
        writer_boolean(out, "grammar", true);
    }
    if (now->allowlist > 0) {
        writer_number(out, "allowlist", now->allowlist);
    }
}

static void write_settings(const reins_generation *self, json_writer *out) {
    const double *now = self->now.settings;
    const double *base = self->config.base;
    bool differs = false;
    writer_open(out, "params", '{');
    for (option_id id = 0; id < SETTING_COUNT; id++) {
        if (now[id] != base[id]) {
            writer_number(out, option_table[id].name, now[id]);
            differs = true;
        }
    }
    writer_close(out, '}');
    if (differs) {
        writer_open(out, "base", '{');
        for (option_id id = 0; id < SETTING_COUNT; id++) {
            if (now[id] != base[id]) {
                writer_number(out, option_table[id].name, base[id]);
            }
        }
        writer_close(out, '}');
    }
}

static void write_deltas(const applied_delta_list *deltas, json_writer *out) {
    if (deltas->count == 0) {
        return;
    }
    writer_open(out, "deltas", '[');
    for (size_t i = 0; i < deltas->count; i++) {
        writer_open(out, NULL, '{');
        write_script_line(deltas->at[i].detail, out);
        writer_text(out, "param", slice_of(option_table[deltas->at[i].change.setting].name));
        writer_number(out, "delta", deltas->at[i].change.amount);
        writer_close(out, '}');
    }
    writer_close(out, ']');
}

static void write_in_force(reins_generation *self, json_writer *out) {
    writer_number(out, "phase", self->now.phase + 1);
    write_constraints(&self->now, out);
    write_settings(self, out);
    write_deltas(&self->trace.deltas, out);
    trace_rules_in_force(self, out);
    writer_open(out, "adjust", '[');
    write_adjustments(self, &self->now.adjustments, out);
    for (int i = 0; self->now.forced == REINS_NO_TOKEN && i < PENALTY_SAMPLERS; i++) {
        /* The order in which they were found depends on caches, and the trace must not. */
        adjustment_list *list = &self->repeats.lists[i];
        if (list->count > 0) {
            qsort(list->at, list->count, sizeof *list->at, by_token);
        }
        write_adjustments(self, list, out);
    }
    writer_close(out, ']');
}

/* The phases that began after at least `fewest` tokens, and at most `length`. */
static bool trace_phases_of(reins_generation *self, const script_cursor *cursor, int32_t fewest,
                            int32_t length) {
    int32_t skipped = generation_script_start(self);
    const phase_event *events = cursor->phases.at;
    size_t index = cursor->phases.count;
    while (index > 1 && skipped + events[index - 1].length >= fewest) {
        index--;
    }
    for (; index < cursor->phases.count && skipped + events[index].length <= length; index++) {
        if (events[index].exit_of == NO_PHASE) {
            json_writer out = begin(self, "phase", length);
            writer_number(&out, "phase", events[index].phase + 1);
            int32_t line = script_exit_line(cursor->script, events[index].phase - 1);
            write_script_line(script_detail(cursor->script, line), &out);
            if (!send(self, &out)) {
                return false;
            }
        }
    }
    return true;
}

static bool trace_phases(reins_generation *self, int32_t fewest, int32_t length) {
    bool sent = true;
    for (size_t i = 0; sent && i < self->rules->scripts.count; i++) {
        sent = trace_phases_of(self, &self->scripts[i], fewest, length);
    }
    return sent;
}

/* The prefill, or a tag from the prompt, can end phases before the first token. */
static bool trace_prelude(reins_generation *self) {
    bool has_begun = self->trace.has_begun;
    self->trace.has_begun = true;
    return has_begun || trace_phases(self, 0, generation_start(self));
}

static json_writer begin_rewind(reins_generation *self, int32_t position, const char *by) {
    json_writer out = begin(self, "rewind", position);
    writer_text(&out, "by", slice_of(by));
    return out;
}

/* Leaves in `match` what the tokens spell. */
static bool spell_objection(reins_generation *self, const verdict *judged) {
    self->match.count = 0;
    bool spelled = true;
    for (int32_t i = judged->first; spelled && i <= judged->last; i++) {
        slice piece = vocab_text(self->vocab, self->tokens.at[i]);
        spelled = buffer_append(&self->match, piece.bytes, piece.size);
    }
    return spelled;
}

bool trace_objection(reins_generation *self, const verdict *judged, bool applied) {
    if (!self->trace.sink || judged->objection == NO_WAY_ON) {
        return trace_rewind(self, judged->from, "dead_end");
    }
    static const char *const names[] = {
        [BANNED_TEXT] = "ban",      [LONG_REPEAT] = "seqrep", [MISPLACED_TAG] = "reasoning",
        [INVALID_VALUE] = "schema", [NOT_REPLACED] = "ban",   [RULE_WRITES] = "rule",
        [RULE_REDRAWS] = "rule",    [REUSE] = "reuse",        [LOOP] = "loop"};
    if (judged->objection != BANNED_TEXT && judged->rule == NO_RULE &&
        !spell_objection(self, judged)) {
        return false;
    }
    int32_t position =
        judged->from < generation_start(self) ? generation_length(self) - 1 : judged->from;
    json_writer out = begin_rewind(self, position, names[judged->objection]);
    writer_text(&out, "match", (slice){self->match.at, self->match.count});
    if (judged->pattern != NO_PATTERN) {
        writer_text(&out, "pattern",
                    string_list_get(&self->rules->bans.patterns.sources, (size_t)judged->pattern));
    }
    if (judged->rule != NO_RULE) {
        trace_rule_objection(self, judged, &out);
    }
    if (!applied) {
        writer_boolean(&out, "applied", false);
    }
    return send(self, &out);
}

static void write_piece(slice piece, json_writer *out) {
    writer_text(out, "text", piece);
    if (utf8_valid_prefix(piece.bytes, piece.size) < piece.size) {
        writer_open(out, "bytes", '[');
        for (size_t i = 0; i < piece.size; i++) {
            writer_number(out, NULL, (uint8_t)piece.bytes[i]);
        }
        writer_close(out, ']');
    }
}

bool trace_token(reins_generation *self, const verdict *judged, bool applied) {
    if (!self->trace.sink) {
        return true;
    }
    if (!trace_prelude(self)) {
        return false;
    }
    reins_token token = *array_last(&self->tokens);
    json_writer out = begin(self, "token", generation_length(self) - 1);
    writer_number(&out, "id", token);
    write_piece(vocab_text(self->vocab, token), &out);
    write_in_force(self, &out);
    if (self->now.choices.count > 0) {
        write_choices(self, &out);
    }
    if (judged->finish != REINS_RUNNING) {
        writer_text(&out, "finish", slice_of(reins_finish_name(judged->finish)));
    }
    return send(self, &out) &&
           trace_phases(self, generation_length(self), generation_length(self)) &&
           (judged->objection == NO_OBJECTION || trace_objection(self, judged, applied));
}

bool trace_rewind(reins_generation *self, int32_t position, const char *by) {
    if (!self->trace.sink) {
        return true;
    }
    json_writer out = begin_rewind(self, position, by);
    return send(self, &out);
}

bool trace_draft(reins_generation *self) {
    if (!self->trace.sink) {
        return true;
    }
    const drafting *drafts = &self->drafts;
    json_writer out = begin(self, "draft", generation_start(self) + drafts->position);
    writer_open(&out, "tokens", '[');
    for (int32_t i = 0; i < drafts->count; i++) {
        open_token(self, drafts->tokens[i], &out);
        writer_text(&out, "by", slice_of(draft_origin_name(self, drafts->origins[i])));
        writer_close(&out, '}');
    }
    writer_close(&out, ']');
    return send(self, &out);
}

bool trace_next(reins_generation *self) {
    if (!self->trace.sink) {
        return true;
    }
    if (!trace_prelude(self)) {
        return false;
    }
    json_writer out = begin(self, "next", generation_length(self));
    int32_t exit_of = array_last(&self->scripts->phases)->exit_of;
    if (exit_of != NO_PHASE) {
        writer_number(&out, "exit_of", exit_of + 1);
    }
    write_in_force(self, &out);
    trace_rule_counts(self, &out);
    return send(self, &out);
}
