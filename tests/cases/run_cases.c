/* Runs one file of behaviour tests. README.md beside it has the format. */
#include "core/escape.h"
#include "core/gbnf/gbnf.h"
#include "support/scripted_model.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define SHARED_SCRIPTS SOURCE_DIR "/../shared/scripts/"

enum { LINES_MAX = 8, SKIPPED = 77 };
enum {
    TEXT,
    ANSWER,
    REASONING,
    CALLS,
    ERROR,
    STREAM,
    SHOWS,
    DREW,
    FINISH,
    REWINDS,
    TOKENS,
    DRAFTS,
    DRAFTED,
    ACCEPTED,
    PASSES,
    FINDING,
    EXPECTATIONS
};

static const char *const expectation_names[EXPECTATIONS] = {
    "text",   "answer",  "reasoning", "calls",  "error",   "stream",   "shows",  "drew",
    "finish", "rewinds", "tokens",    "drafts", "drafted", "accepted", "passes", "finding"};

typedef struct {
    reins_options *options;
    buffer rules, script, words, prompt, grammar;
    string_list wishes;
    grammar_scope scope;
    bool can_only, cannot_rewind, only_restores;
    bool expects[EXPECTATIONS];
    buffer expected[EXPECTATIONS], actual[EXPECTATIONS];

    reins_vocab *vocab;
    token_list prompt_tokens, lines[LINES_MAX];
} test_case;

static void append_unescaped(buffer *to, slice text) {
    must(buffer_append(to, "", 0));
    while (text.size > 0) {
        char byte = text.bytes[0];
        size_t escape = escape_read(text, &byte);
        must(buffer_append(to, &byte, 1));
        text = slice_from(text, MAX(escape, 1));
    }
}

static void read_setting(test_case *self, const char *key, const buffer *value) {
    for (int i = 0; i < EXPECTATIONS; i++) {
        if (strcmp(key, expectation_names[i]) == 0) {
            self->expects[i] = true;
            append(&self->expected[i], "%s", value->at);
            return;
        }
    }
    if (strcmp(key, "model") == 0) {
        must(string_list_add(&self->wishes, value->at, value->count));
    }
    if (strcmp(key, "model") == 0 || strcmp(key, "words") == 0) {
        append(&self->words, "%s·", value->at);
    } else if (strcmp(key, "prompt") == 0) {
        append(&self->prompt, "%s", value->at);
        append(&self->words, "%s·", value->at);
    } else if (strcmp(key, "grammar") == 0) {
        append(&self->grammar, "%s\n", value->at);
    } else if (strcmp(key, "grammar_of") == 0) {
        self->scope = strcmp(value->at, "calls") == 0 ? GRAMMAR_OF_CALLS : GRAMMAR_OF_CALLS_ONLY;
    } else if (strcmp(key, "shared_script") == 0) {
        char path[4096];
        (void)snprintf(path, sizeof path, "%s%s", SHARED_SCRIPTS, value->at);
        require(read_file(path, &self->script), "%s", path);
    } else if (strcmp(key, "can_only") == 0) {
        self->can_only = true;
    } else if (strcmp(key, "can_rewind") == 0) {
        self->only_restores = strcmp(value->at, "by checkpoint") == 0;
        self->cannot_rewind = !self->only_restores;
    } else {
        set_option(self->options, key, "%s", value->at);
    }
}

static void read_line(test_case *self, slice line) {
    slice name = line;
    slice_split(&line, ":", &name);
    line = slice_from(line, slice_starts_with(line, " "));
    buffer key = {0};
    buffer value = {0};
    append(&key, "%.*s", (int)name.size, name.bytes);
    if (strcmp(key.at, "script") == 0 || strcmp(key.at, "rule") == 0) {
        append(key.at[0] == 's' ? &self->script : &self->rules, "%.*s\n", (int)line.size,
               line.bytes);
    } else if (strcmp(key.at, "finding") == 0) {
        append(&value, "%.*s\n", (int)line.size, line.bytes);
        read_setting(self, key.at, &value);
    } else {
        append_unescaped(&value, line);
        read_setting(self, key.at, &value);
    }
    array_free(&key);
    array_free(&value);
}

/* The wished tokens lie 20 apart, so at any usual temperature the best one wins. */
static void wished_logits(const void *user, const token_list *tokens, float *logits) {
    const test_case *self = user;
    for (reins_token token = 0; token < self->vocab->count; token++) {
        logits[token] = self->can_only ? -INFINITY : token == END_TOKEN ? 20 : 0;
    }
    size_t count = string_list_count(&self->wishes);
    size_t written[LINES_MAX] = {0};
    for (size_t line = 0; line < count; line++) {
        for (size_t i = self->prompt_tokens.count;
             i < tokens->count && written[line] < self->lines[line].count; i++) {
            written[line] += tokens->at[i] == self->lines[line].at[written[line]];
        }
    }
    for (size_t line = 0; line < count; line++) {
        size_t rank = 0;
        for (size_t other = 0; other < count; other++) {
            rank +=
                written[other] > written[line] || (written[other] == written[line] && other < line);
        }
        const token_list *wish = &self->lines[line];
        reins_token next = written[line] < wish->count ? wish->at[written[line]] : END_TOKEN;
        if (!self->can_only || written[line] + self->prompt_tokens.count == tokens->count) {
            logits[next] = fmaxf(logits[next], 20 * (float)(LINES_MAX + 1 - rank));
        }
    }
}

static void append_settings(buffer *to, json_t *params) {
    const char *name;
    json_t *value;
    const char *separator = "";
    append(to, "{");
    json_object_foreach(params, name, value) {
        append(to, "%s%s=%g", separator, name, json_number_value(value));
        separator = " ";
    }
    append(to, "}");
}

static void show_standing(const json_t *standing, const reins_vocab *vocab, buffer *to) {
    const json_t *before = NULL;
    for (size_t i = 0; i < json_array_size(standing); i++) {
        const json_t *event = json_array_get(standing, i);
        json_int_t phase = json_integer_value(json_object_get(event, "phase"));
        json_t *params = json_object_get(event, "params");
        if (phase != (before ? json_integer_value(json_object_get(before, "phase")) : 1)) {
            append(to, "{%d}", (int)phase);
        }
        if (before ? !json_equal(params, json_object_get(before, "params"))
                   : json_object_size(params) > 0) {
            append_settings(to, params);
        }
        reins_token token = (reins_token)json_integer_value(json_object_get(event, "id"));
        slice text = token == END_TOKEN ? slice_of("") : vocab_text(vocab, token);
        must(buffer_append(to, text.bytes, text.size));
        before = event;
    }
}

static void show_draft(const json_t *tokens, buffer *to) {
    append(to, "[");
    for (size_t i = 0; i < json_array_size(tokens); i++) {
        append(to, "%s", json_string_value(json_object_get(json_array_get(tokens, i), "text")));
    }
    append(to, "]");
}

/* Replays the trace, and holds it to the invariant: a prefix always has the same things in force.
 */
static void read_trace(test_case *self, const result *out) {
    json_t *standing = json_array();
    json_t *in_force_after = json_object();
    buffer prefix = {0};
    slice rest = {out->trace.at, out->trace.count};
    for (slice line; slice_line(&rest, &line);) {
        json_t *event = json_loadb(line.bytes, line.size, JSON_ALLOW_NUL, NULL);
        const char *kind = json_string_value(json_object_get(event, "event"));
        size_t position = (size_t)json_integer_value(json_object_get(event, "pos"));
        must(kind);
        if (strcmp(kind, "rewind") == 0) {
            append(&self->actual[DREW], "{<%s %zu}",
                   json_string_value(json_object_get(event, "by")), position);
            if (json_object_get(event, "action") ||
                strcmp(json_string_value(json_object_get(event, "by")), "loop") == 0) {
                json_object_clear(in_force_after); /* the record has changed what is */
            }
            while (json_array_size(standing) > position) {
                json_array_remove(standing, position);
            }
        } else if (strcmp(kind, "draft") == 0) {
            show_draft(json_object_get(event, "tokens"), &self->actual[DRAFTS]);
        } else if (strcmp(kind, "token") == 0) {
            must(position == json_array_size(standing));
            prefix.count = 0;
            show_standing(standing, self->vocab, &prefix);
            json_t *now = json_pack("[OO]", json_object_get(event, "phase"),
                                    json_object_get(event, "params"));
            append(&prefix, "%zu", position);
            const json_t *earlier = json_object_getn(in_force_after, prefix.at, prefix.count);
            must(!earlier || json_equal(earlier, now));
            json_object_setn_new_nocheck(in_force_after, prefix.at, prefix.count, now);
            append(&self->actual[DREW], "%s", json_string_value(json_object_get(event, "text")));
            json_array_append(standing, event);
        }
        json_decref(event);
    }
    must(json_array_size(standing) == out->tokens.count);
    show_standing(standing, self->vocab, &self->actual[SHOWS]);
    array_free(&prefix);
    json_decref(in_force_after);
    json_decref(standing);
}

static void find_tokens(const reins_vocab *vocab, slice rest, token_list *out) {
    for (slice piece; next_piece(&rest, &piece);) {
        must(array_push(out, vocab_find(vocab, piece)));
    }
}

static void run_model(test_case *self) {
    must(string_list_count(&self->wishes) <= LINES_MAX);
    for (size_t i = 0; i < string_list_count(&self->wishes); i++) {
        find_tokens(self->vocab, string_list_get(&self->wishes, i), &self->lines[i]);
    }
    find_tokens(self->vocab, slice_of(self->prompt.at ? self->prompt.at : ">"),
                &self->prompt_tokens);
    scripted_model model = scripted_model_of(self->vocab, wished_logits, self);
    model.table.can_rewind = !self->cannot_rewind;
    model.table.free_depth = self->only_restores ? 0 : INT32_MAX;
    model.table.batch_size = 32;
    scripted_model small = model;
    model.draft =
        slice_starts_with(options_slice(self->options, OPT_spec_type), "draft") ? &small : NULL;
    token_trie trie = {0};
    grammar *rules = NULL;
    must(!self->grammar.at || (token_trie_build(&trie, self->vocab, NULL) == REINS_OK &&
                               gbnf_compile(slice_of(self->grammar.at), &trie, GBNF_CACHE_BYTES,
                                            &rules, NULL) == REINS_OK));
    if (rules) {
        rules->scope = self->scope;
    }
    model.grammar = rules;
    result out = generate(&model, self->options, &self->prompt_tokens);
    append(&self->actual[TEXT], "%s", text_of(&out.text));
    append(&self->actual[ANSWER], "%s", text_of(&out.parts[REINS_PART_ANSWER]));
    append(&self->actual[REASONING], "%s", text_of(&out.parts[REINS_PART_REASONING]));
    append(&self->actual[CALLS], "%s", text_of(&out.parts[REINS_PART_CALL]));
    append(&self->actual[ERROR], "%s", out.error.message);
    require(out.error.status == REINS_OK || self->expects[ERROR], "%s", out.error.message);
    append(&self->actual[STREAM], "%s", text_of(&out.stream));
    append(&self->actual[FINISH], "%s", reins_finish_name(out.finish));
    append(&self->actual[REWINDS], "%lld", (long long)out.rewinds);
    append(&self->actual[TOKENS], "%zu", out.tokens.count);
    append(&self->actual[PASSES], "%lld", (long long)out.passes);
    append(&self->actual[DRAFTED], "%lld", (long long)out.drafted);
    append(&self->actual[ACCEPTED], "%lld", (long long)out.accepted);
    read_trace(self, &out);
    result_free(&out);
    if (rules) {
        rules->free(rules);
    }
    token_trie_free(&trie);
}

static void take_finding(void *user, const reins_error *finding) {
    append(user, "%d:%d: %s: %s\n", finding->line, finding->column,
           finding->status == REINS_OK ? "warning" : "error", finding->message);
}

static void run_case(void **state) {
    test_case self = {.options = reins_options_new()};
    set_option(self.options, "seed", "1");
    set_option(self.options, "spec_type", "none");
    slice rest = *(const slice *)*state;
    for (slice line; slice_line(&rest, &line) && !slice_starts_with(line, "== ");) {
        if (line.size > 0 && !slice_starts_with(line, "#")) {
            read_line(&self, line);
        }
    }
    set_option(self.options, "script", "%s", text_of(&self.script));
    set_option(self.options, "rules", "%s", text_of(&self.rules));
    self.vocab = vocab_of_words(text_of(&self.words));
    reins_check(self.vocab, self.options, take_finding, &self.actual[FINDING]);
    append(&self.actual[FINDING], "%s", self.actual[FINDING].count == 0 ? "none\n" : "");
    if (string_list_count(&self.wishes) > 0) {
        run_model(&self);
    }

    must(memchr(self.expects, true, sizeof self.expects));
    for (int i = 0; i < EXPECTATIONS; i++) {
        const char *actual = text_of(&self.actual[i]);
        require(!self.expects[i] || strcmp(actual, text_of(&self.expected[i])) == 0,
                "%s is\n%s\nand should be\n%s\n", expectation_names[i], actual,
                text_of(&self.expected[i]));
        array_free(&self.expected[i]);
        array_free(&self.actual[i]);
    }
    for (int i = 0; i < LINES_MAX; i++) {
        array_free(&self.lines[i]);
    }
    reins_vocab_free(self.vocab);
    reins_options_free(self.options);
    string_list_free(&self.wishes);
    array_free(&self.rules);
    array_free(&self.script);
    array_free(&self.words);
    array_free(&self.prompt);
    array_free(&self.grammar);
    array_free(&self.prompt_tokens);
}

int main(int argc, char **argv) {
    enum { CASES_MAX = 200 };
    static struct CMUnitTest tests[CASES_MAX];
    static slice bodies[CASES_MAX];
    static buffer file;
    if (argc != 2 || !read_file(argv[1], &file)) {
        return EXIT_FAILURE;
    }
    if (strstr(file.at, "\nshared_script:") && access(SHARED_SCRIPTS, F_OK) != 0) {
        return SKIPPED;
    }
    size_t count = 0;
    slice rest = {file.at, file.count};
    for (slice line; count < CASES_MAX && slice_line(&rest, &line);) {
        if (slice_starts_with(line, "== ")) {
            file.at[line.bytes + line.size - file.at] = '\0';
            bodies[count] = rest;
            tests[count] =
                (struct CMUnitTest){line.bytes + 3, run_case, NULL, NULL, &bodies[count]};
            count++;
        }
    }
    return count == 0 || rest.size > 0 ||
           _cmocka_run_group_tests(argv[1], tests, count, NULL, NULL);
}
