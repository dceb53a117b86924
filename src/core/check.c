#include "core/check.h"

#include "core/generation/config.h"
#include "core/number.h"
#include "core/slice.h"
#include "core/utf8.h"

/* A bias from here up leaves the model no say. */
#define FORCING_BIAS 100

typedef struct {
    const reins_rules *rules;
    const script *script;
    const reins_options *options;
    findings to;
} checker;

#define WARN(self, place, ...)                                                                     \
    do {                                                                                           \
        reins_error warning;                                                                       \
        error_write(&warning, REINS_OK, (place).line, (place).column, __VA_ARGS__);                \
        (self)->to.sink((self)->to.user, &warning);                                                \
    } while (0)

/* The <tag> or [TAG] that `text` starts with, or nothing. */
static slice tag_at(slice text) {
    slice tag = {text.bytes, 0};
    if (slice_starts_with(text, "<") || slice_starts_with(text, "[")) {
        slice rest = slice_from(text, 1);
        slice_split(&rest, "<>[] \n", &tag);
        bool closed = tag.size > 0 && tag.size + 1 < text.size &&
                      text.bytes[tag.size + 1] == (text.bytes[0] == '<' ? '>' : ']');
        tag = (slice){text.bytes, closed ? tag.size + 2 : 0};
    }
    return tag;
}

/* Without a vocabulary, any <tag> is taken for a special token that doesn't end generation. */
static bool tag_is(const checker *self, slice tag, uint32_t flag) {
    const reins_vocab *vocab = self->rules->vocab;
    if (tag.size == 0 || !vocab) {
        return flag == REINS_PIECE_SPECIAL && slice_starts_with(tag, "<");
    }
    reins_token token = vocab_find(vocab, tag);
    return token != REINS_NO_TOKEN && vocab_is(vocab, token, flag);
}

static bool is_banned(const checker *self, slice text) {
    char plain[PHRASE_BYTES_MAX] = {0};
    size_t size = 0;
    while (text.size > 0) {
        slice tag = tag_at(text);
        bool special = tag_is(self, tag, REINS_PIECE_SPECIAL);
        plain[size] = text.bytes[0];
        size += !special;
        text = slice_from(text, special ? tag.size : 1);
    }
    slice seen = {plain, utf8_valid_prefix(plain, size)};
    uint32_t node = AUTOMATON_ROOT;
    return ban_strings_scan(&self->rules->bans, seen, 0, &node).end > 0 ||
           ban_strings_at_end(&self->rules->bans, seen, node).end > 0;
}

static bool ends_generation(const checker *self, slice text) {
    uint32_t node = AUTOMATON_ROOT;
    for (; text.size > 0; text = slice_from(text, 1)) {
        node = automaton_step(&self->rules->stops, node, (uint8_t)text.bytes[0]);
        if (self->rules->stops.nodes[node].word != NO_WORD ||
            tag_is(self, tag_at(text), REINS_PIECE_END)) {
            return true;
        }
    }
    return false;
}

/* The phase whose exit `text` would match first while in `phase`, or NO_PHASE. */
static int32_t exit_within(const checker *self, int32_t phase, slice text) {
    const automaton *finder = &self->script->finder;
    int32_t found = NO_PHASE;
    uint32_t node = AUTOMATON_ROOT;
    for (size_t i = 0; i < text.size && found == NO_PHASE; i++) {
        node = automaton_step(finder, node, (uint8_t)text.bytes[i]);
        for (int32_t word = finder->nodes[node].word; word != NO_WORD;
             word = finder->words[word].shorter) {
            int32_t exit_of = script_exit_of(self->script, phase, word);
            found = MAX(found, exit_of);
        }
    }
    return found;
}

/* Why no exit of this phase can lead to the next one, or NULL. */
static const char *exit_obstacle(const checker *self, int32_t phase) {
    const char *obstacle = NULL;
    span exits = self->script->phases.at[phase].exits;
    for (uint32_t i = exits.first; i < exits.end; i++) {
        slice word = string_list_get(&self->script->texts, i);
        obstacle = is_banned(self, word)                    ? "this exit is banned"
                   : ends_generation(self, word)            ? "this exit ends the output"
                   : exit_within(self, phase, word) > phase ? "a jump further down matches first"
                                                            : NULL;
        if (!obstacle) {
            break;
        }
    }
    return obstacle;
}

static void check_phases(const checker *self) {
    bool reached = true;
    for (int32_t phase = 0; (size_t)phase + 1 < self->script->phases.count; phase++) {
        const script_phase *from = &self->script->phases.at[phase];
        if (reached || from->jumps) {
            const char *obstacle = exit_obstacle(self, phase);
            reached = !obstacle;
            if (obstacle) {
                WARN(self, self->script->phrases.at[from->exits.first].at,
                     "phase %d can't be reached: %s", phase + 2, obstacle);
            }
        }
    }
}

/* For each setting, whether some delta lowers it, and whether some delta raises it. */
typedef struct {
    bool moves[SETTING_COUNT][2];
} directions;

static void add_directions(const script *source, const script_entry *entries, span range,
                           directions *out) {
    for (uint32_t i = range.first; i < range.end; i++) {
        for (uint32_t d = entries[i].deltas.first; d < entries[i].deltas.end; d++) {
            out->moves[source->deltas.at[d].setting][source->deltas.at[d].amount > 0] = true;
        }
    }
}

/* A delta that the range swallows still matters where it takes back another. */
static void check_deltas(const checker *self, const script_entry *entry, const directions *others) {
    for (uint32_t d = entry->deltas.first; d < entry->deltas.end; d++) {
        const script_delta *delta = &self->script->deltas.at[d];
        double base = self->options->number[delta->setting];
        if (delta->amount != 0 && !others->moves[delta->setting][delta->amount < 0] &&
            option_clamp(delta->setting, base + delta->amount) == base) {
            const option_row *row = &option_table[delta->setting];
            char numbers[3][NUMBER_TEXT_MAX];
            WARN(self, delta->at, "this delta has no effect: %s is %s, and is %s to %s..%s",
                 row->name, number_format(base, numbers[0]),
                 row->type == OPTION_REAL ? "clamped" : "rounded and clamped",
                 number_format(row->lowest, numbers[1]), number_format(row->highest, numbers[2]));
        }
    }
}

static bool forces(const script *source, const script_entry *entry) {
    for (uint32_t i = entry->biases.first; i < entry->biases.end; i++) {
        if (source->biases.at[i] < FORCING_BIAS) {
            return false;
        }
    }
    return span_size(entry->biases) > 0;
}

/* Without a vocabulary, a word counts as one token. */
static uint32_t tokens_in(const checker *self, uint32_t phrase) {
    uint32_t count = span_size(self->script->phrases.at[phrase].tokens);
    slice rest = string_list_get(&self->script->texts, phrase);
    for (slice word; !self->rules->vocab && slice_split(&rest, " ", &word);) {
        count += word.size > 0;
    }
    return MAX(count, 1);
}

/* The first tag in `text`, if it closes something: </think>, [/THINK] or <channel|>. */
static slice closing_tag(slice text) {
    while (text.size > 0 && tag_at(text).size == 0) {
        text = slice_from(text, 1);
    }
    slice tag = tag_at(text);
    bool closes = tag.size > 0 &&
                  (tag.bytes[1] == '/' || (tag.bytes[tag.size - 2] == '|' && tag.bytes[1] != '|'));
    return (slice){tag.bytes, closes ? tag.size : 0};
}

static bool jumps_on(const checker *self, int32_t phase, slice text) {
    int32_t exit_of = exit_within(self, phase, text);
    return exit_of != NO_PHASE && self->script->phases.at[exit_of].jumps;
}

static void check_forced(const checker *self, int32_t phase, const script_entry *entry,
                         uint32_t phrase) {
    slice text = string_list_get(&self->script->texts, phrase);
    source_place at = self->script->phrases.at[phrase].at;
    if (is_banned(self, text)) {
        WARN(self, at, "this forced phrase is banned, and the ban wins");
    }
    if ((uint32_t)entry->duration > tokens_in(self, phrase) && !ends_generation(self, text) &&
        exit_within(self, phase, text) == NO_PHASE) {
        WARN(self, at,
             "this forced phrase will repeat: it starts again for as long as its duration lasts. "
             "A duration of 1 forces it once");
    }
    slice tag = closing_tag(text);
    if (tag.size > 0 && phase > 0 && !jumps_on(self, phase, text)) {
        WARN(self, at,
             "if the model writes %.*s first, this forces a second one; add the line \"%.*s\" >> "
             "below",
             EXCERPT(tag.bytes, tag.size), EXCERPT(tag.bytes, tag.size));
    }
}

static void check_entries(const checker *self, int32_t phase, const script_entry *entries,
                          span range, const directions *others) {
    for (uint32_t i = range.first; i < range.end; i++) {
        const script_entry *entry = &entries[i];
        check_deltas(self, entry, others);
        uint32_t end = forces(self->script, entry) ? entry->phrases.end : 0;
        for (uint32_t phrase = entry->phrases.first; phrase < end; phrase++) {
            check_forced(self, phase, entry, phrase);
        }
    }
}

static void check_script(const checker *self) {
    const script *source = self->script;
    directions persistent = {0};
    add_directions(source, source->persistent.at, (span){0, (uint32_t)source->persistent.count},
                   &persistent);
    directions all = persistent;
    add_directions(source, source->own.at, (span){0, (uint32_t)source->own.count}, &all);

    span fresh = {0, 0}; /* the persistent entries that stand in this phase */
    for (int32_t phase = 0; (size_t)phase < source->phases.count; phase++) {
        const script_phase *in = &source->phases.at[phase];
        fresh = (span){fresh.end, in->persistent.end};
        check_entries(self, phase, source->persistent.at, fresh, &all);
        directions beside = persistent;
        add_directions(source, source->own.at, in->own, &beside);
        check_entries(self, phase, source->own.at, in->own, &beside);
    }
    check_phases(self);
}

static void check_short_bans(const checker *self) {
    const string_list *bans = &self->options->texts[OPT_banned_strings];
    size_t count = 0;
    slice example = {0};
    for (size_t i = 0; !self->rules->bans.words && i < string_list_count(bans); i++) {
        slice ban = string_list_get(bans, i);
        if (ban_is_short_word(ban) && count++ == 0) {
            example = ban;
        }
    }
    if (count > 0) {
        WARN(self, ((source_place){0, 0}),
             "%zu banned string%s under four letters, such as \"%.*s\", and will match inside many "
             "words; set ban_match to word to ban whole words only",
             count, count == 1 ? " is" : "s are", EXCERPT(example.bytes, example.size));
    }
}

static void check_order(const checker *self) {
    sampler_order order = order_of_options(self->options);
    unsigned warned = order.members | 1U << SAMPLER_COUNT;
    for (size_t i = 0; i < SETTING_COUNT + self->script->deltas.count; i++) {
        const script_delta *delta =
            i < SETTING_COUNT ? NULL : &self->script->deltas.at[i - SETTING_COUNT];
        option_id id = delta ? delta->setting : (option_id)i;
        sampler_id sampler = sampler_of_setting(id);
        if ((delta || self->options->number[id] != option_table[id].fallback) &&
            !(warned >> sampler & 1)) {
            warned |= 1U << sampler;
            WARN(self, delta ? delta->at : (source_place){0},
                 "%s has no effect: `samplers` leaves out %s", option_table[id].name,
                 sampler_name(sampler));
        }
    }
}

void check_rules(const reins_rules *rules, const reins_options *options, findings to) {
    checker self = {rules, &rules->script, options, to};
    check_script(&self);
    check_short_bans(&self);
    check_order(&self);
}

reins_status reins_check(const reins_vocab *vocab, const reins_options *options,
                         reins_finding_sink sink, void *user) {
    findings to = {sink, user};
    if (script_report_errors(options_slice(options, OPT_script), to)) {
        return REINS_ERROR_INPUT;
    }
    reins_error error;
    generation_config config;
    reins_rules *rules = config_read(&config, options, &error) == REINS_OK
                             ? reins_rules_new(vocab, options, &error)
                             : NULL;
    if (!rules) {
        sink(user, &error);
        return error.status;
    }
    check_rules(rules, options, to);
    reins_rules_free(rules);
    return REINS_OK;
}
