#include "targets.h"

#include "chat/reply_checks.h"
#include "core/error.h"
#include "core/random.h"
#include "core/utf8.h"
#include "request/list_text.h"
#include "server/completion.h"
#include "server/presets.h"
#include "support/scripted_model.h"

static const reins_vocab *the_vocab(void) {
    static reins_vocab *vocab;
    return vocab ? vocab
                 : (vocab = vocab_of_words("<think>·</think>·<tool_call>·</tool_call>·<|pad|>· the·"
                                           " cat·ab·.\n·\n\n·\"·é·語·{\"·\":"));
}

static constraint_compiler *the_compiler(void) {
    static constraint_compiler *shared;
    return shared ? shared : (shared = constraint_compiler_new(the_vocab()));
}

static void leaning_to_words(const void *user, const token_list *tokens, float *logits) {
    (void)user;
    uint64_t key = random_extend(random_root(tokens->count), *array_last(tokens));
    for (reins_token token = 0; token < the_vocab()->count; token++) {
        logits[token] = (float)(4 * random_unit(random_at(key, (uint64_t)token))) +
                        (token > END_TOKEN ? 3.0F : 0.0F);
    }
}

static bool is_text(slice text) {
    return utf8_valid_prefix(text.bytes, text.size) == text.size;
}

/* A refusal must be one line that a person can read. */
static bool went_well(reins_status status, const reins_error *error) {
    if (status == REINS_OK) {
        return true;
    }
    must(status == error->status && status != REINS_ERROR_MEMORY);
    require(error->message[0] != '\0' && is_text(slice_of(error->message)), "%s", error->message);
    for (const char *at = error->message; *at != '\0'; at++) {
        require((unsigned char)*at >= ' ' && *at != 0x7F, "%s", error->message);
    }
    return false;
}

static void read_finding(void *user, const reins_error *finding) {
    (void)user;
    went_well(finding->status, finding);
}

/* What `check` lets through must start, and write whole characters. */
static void use(reins_options *options, const grammar *compiled) {
    set_option(options, "max_tokens", "24");
    set_option(options, "seed", "1");
    if (reins_check(the_vocab(), options, read_finding, NULL) != REINS_OK) {
        return;
    }
    scripted_model model = scripted_model_of(the_vocab(), leaning_to_words, NULL);
    model.grammar = compiled;
    result out = generate(&model, options, &(token_list){(reins_token[]){'a', ' '}, 2, 2});
    went_well(out.error.status, &out.error);
    must(is_text((slice){text_of(&out.text), out.text.count}));
    result_free(&out);
}

/* Files saved on Windows must read alike. One that has a CR already is left as it is. */
static buffer with_crlf(slice text) {
    buffer out = {0};
    bool has_cr = memchr(text.bytes, '\r', text.size);
    must(buffer_append(&out, "", 0));
    for (size_t i = 0; i < text.size; i++) {
        must((text.bytes[i] != '\n' || has_cr || buffer_append(&out, "\r", 1)) &&
             buffer_append(&out, &text.bytes[i], 1));
    }
    return out;
}

static void keep_error(void *first, const reins_error *finding) {
    if (((reins_error *)first)->status == REINS_OK && finding->status != REINS_OK) {
        *(reins_error *)first = *finding;
    }
}

static void read_lines(slice input, option_id id) {
    buffer other = with_crlf(input);
    reins_options *options = reins_options_new();
    reins_error errors[2] = {0};
    for (int i = 0; i < 2; i++) {
        slice text = i == 0 ? (slice){other.at, other.count} : input;
        options_unset(options, id);
        if (options_set(options, id, text, &errors[i]) == REINS_OK) {
            reins_check(the_vocab(), options, keep_error, &errors[i]);
        }
    }
    must(errors[0].status == errors[1].status && errors[0].line == errors[1].line);
    if (went_well(errors[1].status, &errors[1])) {
        use(options, NULL);
    }
    reins_options_free(options);
    array_free(&other);
}

static void fuzz_script(slice input) {
    read_lines(input, OPT_script);
}

static void fuzz_rules(slice input) {
    read_lines(input, OPT_rules);
}

static bool same_list(const string_list *a, const string_list *b) {
    return a->bytes.count == b->bytes.count && string_list_count(a) == string_list_count(b) &&
           (a->bytes.count == 0 || memcmp(a->bytes.at, b->bytes.at, a->bytes.count) == 0);
}

static void read_list(slice input, option_id list) {
    buffer other = with_crlf(input);
    reins_options *plain = reins_options_new();
    reins_options *saved = reins_options_new();
    reins_error error;
    reins_status status =
        list_text_load("list", (slice){other.at, other.count}, saved, list, &error);
    must(list_text_load("list", input, plain, list, &error) == status);
    if (went_well(status, &error)) {
        must(same_list(&plain->texts[list], &saved->texts[list]));
        use(plain, NULL);
    }
    reins_options_free(plain);
    reins_options_free(saved);
    array_free(&other);
}

static void fuzz_list(slice input) {
    if (is_text(input) && !memchr(input.bytes, '\0', input.size) &&
        !slice_starts_with(input, "\xEF\xBB\xBF")) {
        read_list(input, OPT_banned_strings);
        read_list(input, OPT_banned_regex);
    }
}

/* Lines of NAME=VALUE. */
static void fuzz_options(slice input) {
    reins_options *options = reins_options_new();
    for (slice line, name; slice_split(&input, "\n", &line);) {
        option_id id = slice_split(&line, "=", &name) && line.bytes
                           ? option_find(name, &(bool){false})
                           : OPTION_NONE;
        reins_error error;
        if (id != OPTION_NONE) {
            went_well(options_set(options, id, line, &error), &error);
        }
    }
    use(options, NULL);
    reins_options_free(options);
}

static void use_with(reins_options *options, constraint_kind kind, slice source) {
    grammar *compiled = NULL;
    reins_error error;
    if (went_well(constraint_compile(the_compiler(), kind, source, &compiled, &error), &error)) {
        use(options, compiled);
    }
    if (compiled) {
        compiled->free(compiled);
    }
}

static void fuzz_grammar(slice input) {
    reins_options *options = reins_options_new();
    buffer described = {0};
    if (slice_starts_with(input, "{")) {
        must(reply_schema_describe(&(reply_schema_source){.answer = input}, &described, NULL) ==
             REINS_OK);
        use_with(options, CONSTRAINT_SCHEMA, (slice){described.at, described.count});
    } else {
        use_with(options, CONSTRAINT_GBNF, input);
    }
    array_free(&described);
    reins_options_free(options);
}

static void ignore_line(const char *line) {
    (void)line;
}

/* As much of one as it takes to read and plan a request. */
static server *the_server(void) {
    static scripted_model model;
    static server shared = {.log = ignore_line, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!shared.planner.model) {
        model = scripted_model_of(the_vocab(), leaning_to_words, NULL);
        model.table.context_size = 512;
        model.table.chat.source = slice_of(
            "{{ tools | tojson if tools }}{% for m in messages %}({{ m.role }}){{ m.content }}"
            "{% for call in m.tool_calls or [] %}<tool_call>\n{{ call.function | tojson }}\n"
            "</tool_call>{% endfor %}(end){% endfor %}(assistant){# </think> #}");
        shared.setup = (server_setup){&model.table, .defaults = reins_options_new()};
        shared.presets = presets_new(NULL);
        shared.named_fields = json_object();
        must(planner_init(&shared.planner, &model.table, true, NULL) == REINS_OK &&
             planner_load_template(&shared.planner, shared.setup.defaults, NULL) == REINS_OK &&
             shared.planner.profile->markup);
    }
    return &shared;
}

/* The short cut for long lists must read what jansson reads. */
static void compare_bans(const request_body *body, slice input) {
    json_t *whole = json_loadb(input.bytes, input.size, JSON_ALLOW_NUL, NULL);
    if (whole && string_list_count(&body->bans) > 0) {
        string_list slow = {0};
        const json_t *list = json_object_get(whole, "banned_strings");
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *entry = json_array_get(list, i);
            entry = json_is_array(entry) ? json_array_get(entry, 0) : entry;
            must(string_list_add(&slow, json_string_value(entry), json_string_length(entry)));
        }
        must(same_list(&body->bans, &slow));
        string_list_free(&slow);
    }
    json_decref(whole);
}

/* The engine takes a span of media on trust. */
static void check_prompt(const input_sequence *prompt) {
    must(sequence_length(prompt) > 0 &&
         sequence_length(prompt) < the_server()->setup.model->context_size);
    token_list text = {0};
    must(sequence_text(prompt, &text));
    for (size_t i = 0; i < text.count; i++) {
        must(text.at[i] >= 0 && text.at[i] < the_vocab()->count);
    }
    array_free(&text);
}

/* Returns whether the API takes the request. */
static bool read_as(const api_format *format, slice input, bool generates) {
    http_request http = {.server = the_server(), .format = format};
    completion asked = {.http = &http, .format = format};
    reins_error error;
    reins_status status = body_parse(&http.body, input, &error);
    if (status == REINS_OK) {
        compare_bans(&http.body, input);
        status = completion_plan(&asked, &error);
    }
    if (!went_well(status, &error)) {
        json_t *worded = http_request_error(&http, &error);
        must(worded);
        json_decref(worded);
    }
    for (size_t i = 0; status == REINS_OK && i < asked.plan.prompts.all.count; i++) {
        check_prompt(&asked.plan.prompts.all.at[i]);
    }
    if (status == REINS_OK && generates) {
        set_option(asked.options, "prefill_bytes", "0"); /* `use` has a prompt of its own */
        use(asked.options, asked.plan.compiled.grammar);
    }
    completion_free(&asked);
    json_decref(http.details);
    body_free(&http.body);
    return status == REINS_OK;
}

/* Every API reads the same body, so the fuzzer can carry a part from one to another. */
static void fuzz_request(slice input) {
    static const api_format *const formats[] = {
        &api_responses,   &api_anthropic,    &api_ollama_chat,
        &api_openai_chat, &api_llama_infill, &api_llama_completion,
        &api_openai_text, &api_kobold_whole, &api_ollama_generate};
    bool is_taken = false;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        is_taken |= read_as(formats[i], input, !is_taken);
    }
}

/* In each format, a text must read alike whole and a character at a time. */
static void read_calls(const reply_schema *schema, slice text) {
    call_reader whole = {.schema = schema};
    call_reader cut = whole;
    must(call_reader_feed(&whole, text));
    for (size_t end = 0; end < text.size;) {
        size_t start = end;
        utf8_next(text.bytes, &end);
        must(call_reader_feed(&cut, (slice){text.bytes + start, end - start}));
    }
    slice rests[2];
    must(call_reader_finish(&whole, &rests[0]) && call_reader_finish(&cut, &rests[1]));
    must(whole.calls.count == cut.calls.count && rests[0].size == rests[1].size);
    must(is_text(rests[0]));
    for (size_t i = 0; i < whole.calls.count; i++) {
        slice arguments = call_reader_arguments(&whole, i);
        must(call_reader_name(&whole, i).size == call_reader_name(&cut, i).size);
        must(arguments.size == call_reader_arguments(&cut, i).size && is_text(arguments));
    }
    call_reader_free(&whole);
    call_reader_free(&cut);
}

/* The checks must be safe on text that no grammar held, and blame only what is there. */
static void check_reply(const reply_schema *schema, slice text) {
    reply_checks checks;
    reply_checks_init(&checks, schema);
    for (size_t i = 0; i < text.size; i++) {
        int32_t blamed;
        must(reply_checks_push(&checks, (slice){text.bytes + i, 1}));
        must(reply_checks_judge(&checks, &(grammar_check){.is_end = i % 7 == 0}, &blamed));
        must(blamed <= (int32_t)i + 1 && reply_checks_held_from(&checks) <= (int32_t)i + 1);
    }
    reply_checks_free(&checks);
}

static void fuzz_calls(slice input) {
    static reply_schema schema;
    if (!schema.roots) {
        json_t *tools =
            json_pack("{s{s{s{s{ss} s{ss si} s{s[ss] sb}}}}}", "f", "parameters", "properties", "s",
                      "type", "string", "n", "type", "number", "minimum", 1, "u", "type", "string",
                      "array", "uniqueItems", true);
        buffer text = {0};
        must(reply_schema_describe(&(reply_schema_source){KNOWN_DEFAULT, .tools = tools}, &text,
                                   NULL) == REINS_OK &&
             reply_schema_read(&schema, (slice){text.at, text.count}, (findings){0},
                               &(reins_error){0}) == REINS_OK);
        array_free(&text);
        json_decref(tools);
    }
    for (size_t i = 0; i < known_markup_count && is_text(input); i++) {
        schema.markup = &known_markups[i];
        if (schema.markup->calls.openings[0].tag) {
            read_calls(&schema, input);
            check_reply(&schema, (slice){input.bytes, MIN(input.size, 500)});
        }
    }
}

const fuzz_target fuzz_targets[] = {
    {"script", fuzz_script},   {"list", fuzz_list},       {"options", fuzz_options},
    {"grammar", fuzz_grammar}, {"request", fuzz_request}, {"calls", fuzz_calls},
    {"rules", fuzz_rules},
};
const size_t fuzz_target_count = COUNT_OF(fuzz_targets);
