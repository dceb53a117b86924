/* Messages, prefills, reasoning and response_format, from a request to its reply. */
#include "chatting.h"

#define TURNS(content)                                                                             \
    "{% for m in messages %}({{ m.role }}){% if m.reasoning_content %}<think>"                     \
    "{{ m.reasoning_content }}</think>{% endif %}" content "{% endfor %}"
#define PLAIN TURNS("{{ m.content }}") "{{ '(assistant)' if add_generation_prompt }}"
#define OPEN PLAIN "<think>{{ '\\n' }}"
#define USER "{`role`: `user`, `content`: `Hi`}"
#define ASK(more) "{`messages`: [" USER "]" more "}"
#define BEGUN(fields, more) "{`messages`: [" USER ", {`role`: `assistant`, " fields "}]" more "}"
#define PARTS "[{`type`: `text`, `text`: `a`}, {`type`: `text`, `text`: `b`}]"

static void messages_reach_the_template_as_it_wants_them(void **state) {
    (void)state;
    static const char *const cases[][4] = {
        {PLAIN, "{`messages`: [{`role`: `developer`, `content`: " PARTS "}, " USER "]}",
         "(system)a\nb(user)Hi(assistant)"},
        {TURNS("{{ m.content[0].text }}"), "{`messages`: [{`role`: `user`, `content`: " PARTS "}]}",
         "(user)a\nb"},
        {TURNS("{{ raise_exception('no') if m.role == 'system' else m.content }}"),
         "{`messages`: [{`role`: `system`, `content`: `S`}, " USER ", " USER "]}",
         "(user)S\nHi(user)Hi"},
        {PLAIN,
         "{`messages`: [{`role`: `assistant`, `content`: null, `tool_calls`: []}, " USER "]}",
         "(assistant)(user)Hi(assistant)"},
        {TURNS("{{ m.content }}{{ m.name }}{% for c in m.tool_calls or [] %}"
               "{{ 'with ' + c.function.arguments }}{% endfor %}"),
         "{`messages`: [{`role`: `assistant`, `tool_calls`: [{`id`: `1`, `function`: {`name`: `f`, "
         "`arguments`: `{\\`a\\`:1}`}}]}, {`role`: `tool`, `tool_call_id`: `1`, `content`: `ok "
         "`}]}",
         "(assistant)with {\"a\":1}(tool)ok f"},
        {"", ASK(""), "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"},
        {PLAIN,
         BEGUN("`tool_calls`: [{`function`: {`name`: `f`, `arguments`: `{\\`a\\`: [1, `}}]", ""),
         "(user)Hi(assistant)<tool_call>\n{\"name\": \"f\", \"arguments\": {\"a\": "
         "[1]}}\n</tool_call>(assistant)"},
        {PLAIN, ASK(", `add_generation_prompt`: false"), "(user)Hi"},
        {PLAIN, BEGUN("`content`: `So`", ""), "(user)Hi(assistant)So"},
        {PLAIN, BEGUN("`content`: `So`", ""), "(user)Hi(assistant)So(assistant)",
         "prefill_assistant=0"},
        {PLAIN, BEGUN("`content`: `So`", ", `continue_final_message`: true"),
         "(user)Hi(assistant)So", "prefill_assistant=0"},
        {OPEN, BEGUN("`content`: ``", ""), "(user)Hi(assistant)<think>\n"},
        {PLAIN, BEGUN("`reasoning`: `Hm`", ""), "(user)Hi(assistant)<think>Hm"},
        {PLAIN "{{ reasoning_effort }}", ASK(", `reasoning_effort`: `low`"),
         "(user)Hi(assistant)low"},
        {PLAIN "{{ enable_thinking }}", ASK(", `reasoning_effort`: `none`"),
         "(user)Hi(assistant)False"},
        {PLAIN "{{ enable_thinking }}", ASK(""), "(user)Hi(assistant)True",
         "reasoning=off·chat_template_kwargs={\"enable_thinking\": true}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        chat_result out = chat_run((chat_case){cases[i][0], cases[i][1], NULL, cases[i][3], 0});
        assert_string_equal(out.error.message, "");
        assert_string_equal(out.prompt.at, cases[i][2]);
        chat_result_free(&out);
    }
}

static void reasoning_goes_where_the_format_says(void **state) {
    (void)state;
    static const char both[] = "<think>\nA\n\nB\n</think>\n\nC \n";
    static const char *const cases[][5] = {
        {PLAIN, ASK(""), both, "", "{`reasoning_content`: `A\\n\\nB`, `content`: `C \\n`}"},
        {PLAIN, ASK(""), both, "reasoning_format=none",
         "{`content`: `<think>\\nA\\n\\nB\\n</think>\\n\\nC \\n`}"},
        {PLAIN, ASK(""), "<think>A</think>C", "reasoning_format=deepseek-legacy",
         "{`reasoning_content`: `A`, `content`: `<think>A</think>C`}"},
        {PLAIN, ASK(""), "<think>\n\n</think>\n\nC", "", "{`content`: `C`}"},
        {PLAIN, ASK(""), "\n C", "", "{`content`: `\\n C`}"},
        {OPEN, ASK(""), "A</think>C", "", "{`reasoning_content`: `A`, `content`: `C`}"},
        {OPEN, ASK(""), "A</think>C", "reasoning_format=none", "{`content`: `<think>A</think>C`}"},
        {OPEN, ASK(""), "A", "", "{`reasoning_content`: `A`, `content`: `A`}"},
        {OPEN, ASK(""), "A", "reasoning=off", "{`content`: ``}"},
        {PLAIN, BEGUN("`content`: `<think>So `", ""), "A</think>C", "",
         "{`reasoning_content`: `So A`, `content`: `C`}"},
        {PLAIN, BEGUN("`content`: `So`, `reasoning_content`: `Hm`", ""), " C", "",
         "{`reasoning_content`: `Hm`, `content`: `So C`}"},
    };
    for (size_t i = 0; i < 6 * COUNT_OF(cases); i++) {
        const char *const *with = cases[i / 6];
        chat_result out = chat_run((chat_case){with[0], with[1], with[2], with[3], i});
        expect_message(out.message, with[4]);
        chat_result_free(&out);
    }
}

static void a_stream_leaves_the_prefill_out(void **state) {
    (void)state;
    chat_result out = chat_run(
        (chat_case){.template = PLAIN, .body = BEGUN("`content`: `So `", ""), .wish = "be"});
    expect_message(out.message, "{`content`: `So be`}");
    expect_message(out.streamed, "{`content`: `be`}");
    chat_result_free(&out);
}

#define NO_TAGS "{{ messages[0].content }}"
#define FORMAT(format) ASK(", `response_format`: {" format "}")

static void the_answer_is_held_to_one_constraint(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {FORMAT("`type`: `text`"), "", "{`content`: `Hi`}"},
        {FORMAT("`type`: `json_schema`, `json_schema`: {`name`: `n`, `schema`: {`const`: 1}}"), "",
         "{`content`: `1`}"},
        {FORMAT("`type`: `json_object`, `schema`: {`const`: 2}"), "json_schema={\"const\": 3}",
         "{`content`: `2`}"},
        {ASK(""), "json_schema={\"const\": 3}·grammar=", "{`content`: `3`}"},
        {ASK(""), "grammar=root ::= \"4\"", "{`content`: `4`}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        chat_result out = chat_run((chat_case){NO_TAGS, cases[i][0], "Hi", cases[i][1], 0});
        expect_message(out.message, cases[i][2]);
        chat_result_free(&out);
    }
    chat_result out =
        chat_run((chat_case){NO_TAGS, FORMAT("`type`: `json_object`"), "[]", NULL, 0});
    must(out.text.at[0] == '{');
    chat_result_free(&out);
}

#define CALLING(arguments)                                                                         \
    BEGUN("`tool_calls`: [{`function`: {`name`: `f`, `arguments`: " arguments "}}]", "")

static void a_mistake_is_named(void **state) {
    (void)state;
    static const char *const cases[][4] = {
        {PLAIN, "{}", "messages must be a list"},
        {PLAIN, "{`messages`: [1]}", "messages[0] must be an object"},
        {PLAIN, "{`messages`: [{`role`: `user`}]}", "messages[0].content must be"},
        {PLAIN, BEGUN("`content`: [{`type`: `image_url`}]", ""),
         "messages[1].content[0] needs an \"image_url\""},
        {PLAIN, BEGUN("`content`: [{`type`: `input_audio`}]", ""),
         "messages[1].content[0] is of type \"input_audio\""},
        {TURNS("{{ m.tool_calls | tojson if m.tool_calls else m.content }}"), CALLING("`[1]`"),
         "messages[1].tool_calls[0].function.arguments"},
        {PLAIN, ASK(", `continue_final_message`: true"), "continue_final_message needs"},
        {PLAIN, ASK(", `add_generation_prompt`: 1"), "add_generation_prompt must be"},
        {PLAIN, ASK(", `reasoning_effort`: 1"), "reasoning_effort must be"},
        {PLAIN, FORMAT("`type`: `xml`"), "response_format.type"},
        {PLAIN, FORMAT("`type`: `json_schema`"), "response_format.json_schema.schema"},
        {PLAIN, ASK(", `grammar`: `a`, `response_format`: {`type`: `json_object`}"),
         "either response_format or grammar", "grammar=a"},
        {PLAIN, ASK(""), "chat_template_kwargs needs a JSON object", "chat_template_kwargs=1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        chat_result out = chat_run((chat_case){cases[i][0], cases[i][1], NULL, cases[i][3], 0});
        require(out.error.status == REINS_ERROR_INPUT && strstr(out.error.message, cases[i][2]),
                "%zu: %s", i, out.error.message);
        chat_result_free(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_reach_the_template_as_it_wants_them),
        cmocka_unit_test(reasoning_goes_where_the_format_says),
        cmocka_unit_test(a_stream_leaves_the_prefill_out),
        cmocka_unit_test(the_answer_is_held_to_one_constraint),
        cmocka_unit_test(a_mistake_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
