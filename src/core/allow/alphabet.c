#include "core/allow/alphabet.h"

#include <math.h>

static const code_range surrogates = {0xD800, 0xDFFF};

/* A place where one of the source's ranges starts or has ended. */
typedef struct {
    int32_t at;
    int32_t cut; /* how the number of cut ranges that hold a character changes here */
} edge;

typedef ARRAY(edge) edge_list;

static bool add_edges(edge_list *edges, const code_range *ranges, size_t count, bool cut) {
    if (!array_room(edges, 2 * count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        edges->at[edges->count++] = (edge){ranges[i].low, cut};
        edges->at[edges->count++] = (edge){ranges[i].high + 1, -cut};
    }
    return true;
}

static int compare_edges(const void *left, const void *right) {
    return ((const edge *)left)->at - ((const edge *)right)->at;
}

static bool is_first_with_its_script(const allow_rule *rules, size_t index) {
    size_t first = 0;
    while (rules[first].script != rules[index].script) {
        first++;
    }
    return rules[index].script && first == index;
}

static bool find_edges(edge_list *edges, const alphabet_source *source) {
    bool found = add_edges(edges, &(code_range){0, UNICODE_MAX}, 1, false) &&
                 add_edges(edges, &surrogates, 1, false) &&
                 add_edges(edges, source->shared->runs.at, source->shared->runs.count, false) &&
                 add_edges(edges, source->cut->at, source->cut->count, true);
    for (size_t i = 0; found && i < source->rule_count; i++) {
        const allow_rule *rule = &source->rules[i];
        found = add_edges(edges, &rule->range, 1, false) &&
                (!is_first_with_its_script(source->rules, i) ||
                 add_edges(edges, rule->script->runs.at, rule->script->runs.count, false));
    }
    if (found) {
        qsort(edges->at, edges->count, sizeof *edges->at, compare_edges);
    }
    return found;
}

/* What the rules say of a character. */
static alphabet_span rule_on(const alphabet_source *source, int32_t character) {
    alphabet_span span = {character, -INFINITY, false};
    if (code_range_holds(surrogates, character)) {
        return span;
    }
    bool shared = unicode_script_holds(source->shared, character);
    for (size_t i = 0; i < source->rule_count; i++) {
        const allow_rule *rule = &source->rules[i];
        if (!code_range_holds(rule->range, character)) {
            continue;
        }
        if (!rule->script || unicode_script_holds(rule->script, character)) {
            return (alphabet_span){character, rule->bias, false};
        }
        if (shared && rule->bias > span.bias) {
            span = (alphabet_span){character, rule->bias, true};
        }
    }
    return span;
}

/* Nothing changes between two edges, so the first character stands for all. */
static bool add_spans(alphabet *self, const alphabet_source *source, const edge_list *edges) {
    int32_t cuts = 0;
    for (const edge *from = edges->at; from->at <= UNICODE_MAX; from++) {
        cuts += from->cut;
        if (from[1].at == from->at) {
            continue;
        }
        alphabet_span span =
            cuts > 0 ? (alphabet_span){from->at, self->top, false} : rule_on(source, from->at);
        const alphabet_span *last = self->spans.count > 0 ? array_last(&self->spans) : NULL;
        bool differs = !last || last->bias != span.bias || last->defers != span.defers;
        if (differs && !array_push(&self->spans, span)) {
            return false;
        }
    }
    return array_push(&self->spans, (alphabet_span){UNICODE_MAX + 1, -INFINITY, false});
}

static size_t search(const alphabet *self, int32_t character) {
    size_t first = 0;
    for (size_t count = self->spans.count; count > 1; count -= count / 2) {
        first += self->spans.at[first + count / 2].low <= character ? count / 2 : 0;
    }
    return first;
}

bool alphabet_build(alphabet *self, const alphabet_source *source) {
    float top = -INFINITY;
    for (size_t i = 0; i < source->rule_count; i++) {
        top = MAX(top, source->rules[i].bias);
    }
    *self = (alphabet){.top = top > -INFINITY ? top : 0};
    edge_list edges = {0};
    bool built = find_edges(&edges, source) && add_spans(self, source, &edges);
    array_free(&edges);
    for (int32_t character = 0; built && character <= ASCII_MAX; character++) {
        self->ascii_spans[character] = (uint8_t)search(self, character);
    }
    return built;
}

void alphabet_free(alphabet *self) {
    array_free(&self->spans);
}

/* A part of a character counts as the best that it could become, and never defers. */
static alphabet_span look_up(const alphabet *self, code_prefix prefix) {
    if (prefix.least == 0) {
        return self->spans.at[self->ascii_spans[prefix.bits]];
    }
    code_range range = code_prefix_range(prefix);
    alphabet_span best = {range.low, -INFINITY, false};
    if (range.low > range.high) {
        return best;
    }
    const alphabet_span *span = &self->spans.at[search(self, range.low)];
    if (prefix.missing == 0) {
        return *span;
    }
    for (; span->low <= range.high; span++) {
        best.bias = MAX(best.bias, span->bias);
    }
    return best;
}

float alphabet_judge(const alphabet *self, utf8_decoder pending, slice text, bool listed) {
    code_prefix prefix = {0};
    for (size_t i = 0; i < pending.count; i++) {
        code_prefix_feed(&prefix, pending.bytes[i]);
    }
    float deciding = -INFINITY;
    float deferring = -INFINITY;
    bool began_here = pending.count == 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!code_prefix_feed(&prefix, (uint8_t)text.bytes[i])) {
            return -INFINITY;
        }
        bool whole = prefix.missing == 0;
        if (!whole && i + 1 < text.size) {
            continue;
        }
        alphabet_span span = look_up(self, prefix);
        if (span.bias == -INFINITY && !(listed && whole && began_here)) {
            return -INFINITY;
        }
        deciding = span.defers ? deciding : MAX(deciding, span.bias);
        deferring = span.defers ? MAX(deferring, span.bias) : deferring;
        began_here = true;
    }
    return listed && text.size > 0 ? self->top : deciding > -INFINITY ? deciding : deferring;
}
