"""/reins/check refuses just what the generating routes do, and `reins check` what `run` does."""

import json
import random

import pytest
from serving import serve_scripted

CHAT, TEXT, NATIVE = "/v1/chat/completions", "/v1/completions", "/completion"

PLAIN = "{% for m in messages %}({{ m.role }}){{ m.content }}{% endfor %}(assistant)"
WITH_TOOLS = (
    "{{ tools | tojson if tools }}{% for m in messages %}({{ m.role }}){{ m.content }}"
    "{{ raise_exception('no bards') if m.role == 'bard' }}"
    "{% for call in m.tool_calls or [] %}<tool_call>\n{{ call.function | tojson }}\n</tool_call>"
    "{% endfor %}(end){% endfor %}(assistant){# </think> #}"
)
SERVERS = {
    "tools": {"chat_template": WITH_TOOLS},
    "plain template, default grammar": {"chat_template": PLAIN, "grammar": "root ::= [a-z ]+"},
    "no template": {},
}

HI = {"role": "user", "content": "hi"}
LONG = " the" * 5000


def tool(name="f", **more):
    return {"type": "function", "function": {"name": name, **more}}


def calling(*functions):
    calls = [{"id": str(i), "function": each} for i, each in enumerate(functions)]
    return {"role": "assistant", "tool_calls": calls}


def schema(value):
    return {"type": "json_schema", "json_schema": {"schema": value}}


# Of each field, values that some route takes and then values that some route refuses.
FIELDS = {
    "messages": (
        [
            [HI],
            [{"role": "developer", "content": [{"type": "text", "text": "a"}, "b"]}, HI],
            [HI, {"role": "assistant", "content": "So", "reasoning": "Hm"}],
            [HI, calling({"name": "f", "arguments": "{}"}), {"role": "tool", "content": "1"}],
            [HI, calling({"name": "f", "arguments": {"a": 1.5}}, {"name": "g"})],
        ],
        [
            [],
            "hi",
            [1],
            [{"role": "user"}],
            [{"role": "bard", "content": "la"}],
            [{"role": "user", "content": [{"type": "image_url"}]}],
            [{"role": "user", "content": [{"type": "text"}]}],
            [HI | {"reasoning_content": 1}],
            [HI | {"function_call": {}}],
            [HI | {"tool_calls": 1}],
            [HI, calling({"arguments": "{}"})],
            [HI, calling({"name": "f", "arguments": "[1]"})],
            [HI, calling({"name": "f", "arguments": 1})],
            [{"role": "user", "content": LONG}],
            [{"role": "user", "content": LONG * 10}],
        ],
    ),
    "prompt": (
        ["hi", [104, "i"], ["a", [98]], {"prompt_string": "a"}],
        ["", [], 1, [99999], [1.5], ["a"] * 129, LONG, LONG * 10, {"multimodal_data": ["a"]}],
    ),
    "tools": (
        [[], [tool()], [tool(parameters={"properties": {"a": {"not": {}}}}), tool("g")]],
        [
            1,
            [{}],
            [tool("a b")],
            [tool(), tool()],
            [tool(parameters={"type": "array"})],
            [tool(strict=True, parameters={"properties": {"a": {"type": "text"}}})],
            [tool(strict=True, parameters={"properties": {"a": {"$ref": "#/nowhere"}}})],
        ],
    ),
    "tool_choice": (
        ["auto", "none", "required", tool(), {"allowed_tools": {"tools": [tool()]}}],
        ["any", tool("h"), {"allowed_tools": {"mode": "x", "tools": [tool()]}}],
    ),
    "response_format": (
        [{}, {"type": "text"}, {"type": "json_object"}, schema({"type": "integer"})],
        [{"type": "xml"}, {"type": "json_schema"}, schema({"not": {}})],
    ),
    "functions": ([[]], [[{}]]),
    "reasoning_effort": (["low", "none"], [1]),
    "add_generation_prompt": ([True, False], [1]),
    "continue_final_message": ([False], [True, "yes"]),
    "chat_template_kwargs": ([{"a": 1}], [1, {"enable_thinking": "no"}, {"messages": []}]),
    "n": ([1, 2], [0, 129, "2"]),
    "stream": ([False, True], ["yes"]),
    "trace": ([True], [1]),
    "id_slot": ([-1, 9], [-2]),
    "stream_options": ([{"include_usage": True}], [1, {"include_usage": 1}]),
    "logprobs": ([False, True, 2], ["2", 10**6]),
    "top_logprobs": ([0], [2]),
    "echo": ([False, True], [1]),
    "best_of": ([1], [3, 0]),
    "suffix": (["", "end"], ["x" * 5000]),
    "return_tokens": ([True], [1]),
    "response_fields": ([["content"]], [[1], "content"]),
    "temperature": ([0, 1.5], ["hot", 1000]),
    "seqrep_min_length": ([0], [1]),
    "spec_type": (["none", "suffix"], ["draft", "fast"]),
    "samplers": ([["top_k"]], [["nothing"]]),
    "script": (["(-1: temp ~ 0.4)", "(nsigma ~ -1)"], ["(-1: tmep ~ 1)", ["", "((", "(("]]),
    "banned_strings": ([["cat"]], [[{}]]),
    "banned_regex": ([["c.t"]], [["("]]),
    "logit_bias": ([[[97, 1]]], [[[99999, 1]], [[97]]]),
    "reasoning_tokens": (["<a>,</a>"], ["<a>"]),
    "grammar": (["", 'root ::= "a"'], ["root ::= a", "root ::= <nothing>"]),
    "json_schema": ([{}, {"type": "null"}], [{"not": {}}, "{"]),
    "grammar_file": ([""], ["a.gbnf"]),
}
OPENAI_ONLY = ["stream_options", "logprobs", "top_logprobs", "echo", "best_of", "suffix"]
NEEDS = {CHAT: "messages", TEXT: "prompt", NATIVE: "prompt"}


def least(route):
    """The smallest body that the route takes."""
    return {"max_tokens": 1, "seed": 1, "seqrep_tolerance": 1, NEEDS[route]: good(NEEDS[route])[0]}


def good(name):
    return FIELDS[name][0]


def each_value_alone():
    for route in NEEDS:
        for name, (taken, refused) in FIELDS.items():
            for value in taken + refused:
                yield route, least(route) | {name: value}


def random_mixes(seed, count):
    dice = random.Random(seed)
    for _ in range(count):
        route = dice.choice([CHAT, CHAT, TEXT, NATIVE])
        names = [NEEDS[route], *dice.sample(list(FIELDS), dice.randint(1, 6))]
        if route == CHAT:
            names += dice.sample(["tools", "tool_choice", "response_format", "grammar"], 2)
        mix = {name: dice.choice(FIELDS[name][dice.random() < 0.1]) for name in names}
        yield route, least(route) | mix


def refusal_of_route(server, route, body):
    reply = server.request(route, body)
    assert reply.status in (200, 400), reply.text
    if reply.status == 400:
        return reply.json()["error"]["message"]
    assert '"error":' not in reply.text, reply.text
    return None


def refusal_of_check(server, body, query=""):
    reply = server.request("/reins/check" + query, body)
    if reply.status == 400:
        return reply.json()["error"]["message"]
    errors = [each for each in reply.json()["findings"] if each["severity"] == "error"]
    assert reply.json()["ok"] == (not errors)
    if errors and errors[0].get("field") == "script":
        return "{field}:{line}:{column}: {message}".format(**errors[0])
    return errors[0]["message"] if errors else None


def compare(server, cases):
    """Returns the routes' refusals, with None for each body that was taken."""
    refusals = []
    for route, body in cases:
        refusals.append(refusal_of_route(server, route, body))
        found = refusal_of_check(server, body, f"?route={route}")
        assert found == refusals[-1], f"{route} {json.dumps(body)[:1000]}"
    return refusals


@pytest.fixture(scope="module", params=SERVERS)
def server(request):
    with serve_scripted(**SERVERS[request.param]) as running:
        yield running


@pytest.fixture(scope="module")
def tool_server():
    with serve_scripted(**SERVERS["tools"]) as running:
        yield running


def test_each_value_alone(server):
    refusals = compare(server, each_value_alone())
    assert refusals.count(None) > 150 and len(set(refusals)) > 45


def test_random_mixes(server):
    refusals = compare(server, random_mixes(seed=14, count=600))
    assert refusals.count(None) > 80 and len(set(refusals)) > 35


def test_the_tables_bad_values_are_refused(tool_server):
    for name, (_, refused) in FIELDS.items():
        for value in refused:
            bodies = [(route, least(route) | {name: value}) for route in NEEDS]
            assert any(refusal_of_route(tool_server, *each) for each in bodies), (name, value)


def test_the_fields_tell_the_route(tool_server):
    for name, (taken, refused) in FIELDS.items():
        for value in taken + refused:
            is_openai = name in OPENAI_ONLY
            for route in [CHAT] if name == "messages" else [CHAT, TEXT if is_openai else NATIVE]:
                body = least(route) | {name: value}
                expected = refusal_of_route(tool_server, route, body)
                assert refusal_of_check(tool_server, body) == expected, (route, name, value)


def test_a_named_route_needs_its_prompt(tool_server):
    assert None not in compare(tool_server, [(route, {}) for route in NEEDS])
    assert "no route that generates" in tool_server.refusal("/reins/check?route=/tokenize", {})


def test_without_a_prompt_only_the_options_count(tool_server):
    body = {"prompt": None, "n": 0, "tools": 1, "response_format": {"type": "xml"}}
    assert tool_server.post("/reins/check", body) == {"ok": True, "findings": []}


def test_a_refusal_hides_no_other_finding(tool_server):
    def findings(**fields):
        found = tool_server.post("/reins/check", {"messages": [1]} | fields)["findings"]
        assert found[0]["message"] == "messages[0] must be an object with a role"
        return [(each["severity"], each["field"], each["line"]) for each in found[1:]]

    assert findings(script="(nsigma ~ -1)") == [("warning", "script", 1)]
    assert findings(script=["", "(("], grammar="root ::= a") == [
        ("error", "script", 2),
        ("error", "grammar", 1),
    ]


def test_checking_generates_nothing_and_compiles_once(tool_server):
    body = least(CHAT) | {"banned_strings": ["a phrase of this test"], "tools": [tool("once")]}
    misses = [f'reins_compile_cache_total{{kind="{k}",result="miss"}}' for k in ("bans", "grammar")]
    before = tool_server.metrics()
    assert tool_server.post("/reins/check", body)["ok"]
    assert tool_server.metrics()["llamacpp:n_decode_total"] == before["llamacpp:n_decode_total"]
    tool_server.post(CHAT, body)
    after = tool_server.metrics()
    assert [after[name] - before[name] for name in misses] == [1, 1]


# ---- The commands ----


def preset_cases():
    chat_fields = ["tools", "tool_choice", "response_format", "reasoning_effort", "grammar"]
    for name in ["messages", "prompt", *chat_fields, "chat_template_kwargs"]:
        taken, refused = FIELDS[name]
        # `check` opens only the vocabulary, and so knows no context size.
        for value in taken + [each for each in refused if LONG not in json.dumps(each)]:
            yield ({} if name == "prompt" else {"messages": [HI]}) | {name: value}
    yield {"tools": [tool()], "grammar": 'root ::= "a"'}
    yield {"tools": [tool()], "response_format": {"type": "json_object"}}
    yield {"response_format": {"type": "json_object"}, "json_schema": {"type": "null"}}


def test_the_command_refuses_what_run_refuses(reins, tiny, tmp_path):
    path = tmp_path / "preset.json"
    statuses = []
    for fields in preset_cases():
        path.write_text(json.dumps(fields | {"max_tokens": 1}))
        template = [] if "prompt" in fields else ["--chat-template", WITH_TOOLS]
        flags = ["-m", tiny("llama"), "--preset", path, *template]
        brings_prompt = fields.get("messages") or fields.get("prompt")
        ran = reins("run", *flags, "-c", 1024, *([] if brings_prompt else ["-p", "hi"]))
        checked = reins("check", *flags)
        statuses.append(ran.returncode)
        assert checked.returncode == ran.returncode, (fields, ran.stderr, checked.stderr)
        if ran.returncode != 0:
            assert checked.stderr.splitlines()[-1] == ran.stderr.splitlines()[-1], fields
    assert statuses.count(0) > 20 and statuses.count(2) > 30


def test_the_command_checks_the_form_of_a_chat_without_a_model(reins, tmp_path):
    path = tmp_path / "preset.json"
    path.write_text(json.dumps({"messages": [{"content": "hi"}]}))
    done = reins("check", "--preset", path)
    assert done.returncode == 2 and "1:2: error: messages[0] must be an object" in done.stderr
