"""Each template of ../shared/templates, with replies as its model writes them, in the server."""

import contextlib
import datetime
import json

import pytest
from families import FAMILIES
from replaying import calls_of, replaying
from sdk_clients import Messages, Ollama, Responses, Turn

PLACE = {
    "city": 'Bé "Old"\nTown\'s',
    "days": 3,
    "exact": True,
    "at": {"tags": ["a", "b"], "x": -1.5},
}
PLACE_SCHEMA = {
    "type": "object",
    "properties": {
        "at": {
            "type": "object",
            "properties": {
                "x": {"type": "number"},
                "tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": True},
            },
        },
        "exact": {"type": "boolean", "description": "No rounding."},
        "days": {"type": "integer", "enum": [1, 3, 7], "default": 1, "description": "Ahead."},
        "city": {"type": "string", "description": "Its name."},
    },
    "required": ["city"],
}


def tool(name, parameters):
    function = {"name": name, "description": f"Gets the {name}.", "parameters": parameters}
    return {"type": "function", "function": function}


TOOLS = [tool("weather", PLACE_SCHEMA), tool("time", {"type": "object", "properties": {}})]
QUESTION = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Is it wet?"}]


def result(call, text):
    return {"role": "tool", "tool_call_id": call["id"], "content": text}


class Model:
    def __init__(self, replayer, family):
        self.replayer = replayer
        self.family = family
        self.chat = replayer.chat

    def reasoned(self, thought, messages, **fields):
        """The thought between its tags, less one that the prompt has written; and what a client
        should get of it."""
        if not self.family.thinking:
            return "", None
        opening, closing = self.family.thinking
        prompt = self.replayer.prompt(messages, **fields).rstrip()
        if prompt.endswith(closing) and not self.family.answer_header:
            return "", None
        return ("" if prompt.endswith(opening.strip()) else opening) + thought + closing, thought


@pytest.fixture(scope="module")
def open_model(shared):
    @contextlib.contextmanager
    def open_one(name):
        family = FAMILIES[name]
        source = (shared / "templates" / f"{name}.jinja").read_text()
        with replaying(source, family.calls([("f", {"k": "v"})])) as replayer:
            yield Model(replayer, family)

    return open_one


@pytest.fixture(scope="module", params=FAMILIES)
def model(open_model, request):
    with open_model(request.param) as opened:
        yield opened


def test_every_template_has_a_family(shared):
    assert {path.stem for path in (shared / "templates").glob("*.jinja")} == set(FAMILIES)


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_loop(model, stream):
    messages = list(QUESTION)
    steps = [[("weather", PLACE), ("time", {})], [("weather", {"city": "Oslo"})]]
    for number, calls in enumerate(steps):
        wanted = calls if model.family.several else calls[:1]
        text, thought = model.reasoned(f"Step {number}.", messages, tools=TOOLS)
        reply, finish = model.chat(text + model.family.calls(wanted), messages, stream, tools=TOOLS)
        assert (calls_of(reply), finish) == (wanted, "tool_calls")
        assert (reply["content"], reply.get("reasoning_content")) == (None, thought)
        results = [result(call, f"Rain {number}{i}") for i, call in enumerate(reply["tool_calls"])]
        messages += [reply, *results]
    text, thought = model.reasoned("Done.", messages, tools=TOOLS)
    wish = text + model.family.answer_header + "It is wet."
    reply, finish = model.chat(wish, messages, stream, tools=TOOLS)
    assert (reply["content"], reply.get("reasoning_content"), finish) == (
        "It is wet.",
        thought,
        "stop",
    )
    prompt = model.replayer.prompt(messages, tools=TOOLS)
    assert (
        prompt.index("Town")
        < prompt.index("Rain 00")
        < prompt.index("Oslo")
        < prompt.index("Rain 10")
    )


@pytest.mark.parametrize("client", [Responses, Messages, Ollama])
def test_a_streamed_tool_loop_in_the_other_apis(model, client):
    talk = client(model.replayer.server.url, "Is it wet?", TOOLS)
    text, thought = model.reasoned("Hm.", QUESTION[1:], tools=TOOLS)
    calls = [("weather", {"city": "Oslo", "days": 3}), ("time", {})][: 1 + model.family.several]
    model.replayer.wish(text + model.family.calls(calls))
    assert talk.ask(stream=True) == Turn("", thought or "", calls)
    talk.give(["Rain", "Noon"][: len(calls)])
    model.replayer.wish(text + model.family.answer_header + "It is wet.")
    assert talk.ask(stream=True).text.endswith("It is wet.")


def test_an_agents_notes_may_come_anywhere(model):
    call = {"id": "1", "function": {"name": "time", "arguments": "{}"}}
    roles = ["system", "user", "user", "system", "assistant", "tool", "user", "system", "user"]
    messages = [{"role": role, "content": f"Note {i}."} for i, role in enumerate(roles)]
    messages[4] = {"role": "assistant", "tool_calls": [call]}
    messages[5] = result(call, "Note 5.")
    prompt = model.replayer.prompt(messages, tools=TOOLS)
    assert [prompt.count(f"Note {i}.") for i in range(len(roles))] == [1] * 4 + [0] + [1] * 4


@pytest.mark.parametrize("stream", [False, True])
def test_a_reasoned_reply_goes_back_as_history(model, stream):
    messages = list(QUESTION)
    for answer in ("A <think> tag is text.", "Still."):
        text, thought = model.reasoned("Stop. Think.", messages, tools=TOOLS)
        wish = text + model.family.answer_header + answer + "Stop. More"
        reply, finish = model.chat(wish, messages, stream, stop=["Stop."], tools=TOOLS)
        assert (reply["content"], reply.get("reasoning_content"), finish) == (
            answer,
            thought,
            "stop",
        )
        messages += [reply, {"role": "user", "content": "And now?"}]
    assert "Still." in model.replayer.prompt(messages, tools=TOOLS)


@pytest.mark.parametrize("wrong", [{"days": 4}, {"at": {"tags": ["a", "a"]}}])
def test_an_invalid_argument_is_taken_back(model, wrong):
    text, _ = model.reasoned("Hm.", QUESTION, tools=TOOLS)
    wish = text + model.family.calls([("weather", {"city": "Oslo"} | wrong)])
    reply, finish = model.chat(wish, QUESTION, tools=TOOLS, max_tokens=len(wish) + 50)
    written = reply["tool_calls"][0]["function"]["arguments"]
    assert written.startswith('{"city": "Oslo", "' + next(iter(wrong)))
    assert '"days": 4' not in written
    assert '["a", "a"' not in written
    assert finish in ("tool_calls", "length")


def called(*calls, **more):
    made = [
        {"id": f"call_{i}", "type": "function", "function": {"name": name, "arguments": text}}
        for i, (name, text) in enumerate(calls)
    ]
    return {"role": "assistant", "content": None, "tool_calls": made} | more


def test_all_that_agents_send_reaches_the_model(model):
    both = called(
        ("weather", '{"city": "Oslo"}'),
        ("weather", '{"days": 3, "city": "Ber'),
        content="Wait.",
        reasoning_content="Hm.",
    )
    messages = [
        {"role": "system", "content": "First rule."},
        {"role": "developer", "content": "Second rule."},
        {"role": "user", "content": "Is it wet?"},
        both,
        result(both["tool_calls"][1], "Snow"),
        result(both["tool_calls"][0], "Hail"),
        {"role": "assistant", "content": "Yes."},
        {"role": "system", "content": "Third rule."},
        {"role": "user", "content": "And now?"},
    ]
    nullable = tool("tide", {"properties": {"port": {"type": ["string", "null"]}}})
    prompt = model.replayer.prompt(messages, tools=[*TOOLS, nullable])
    for text in ("First rule.", "Second rule.", "Third rule.", "Oslo", "Ber", "And now?"):
        assert text in prompt
    assert prompt.index("Hail") < prompt.index("Snow")


# ---- Slips ----

QWEN, GEMMA, GPT_OSS = "Qwen3.5-4B", "google-gemma-4-31B-it", "openai-gpt-oss-120b"
TIME = [("time", {})]
OSLO = [("weather", {"city": "Oslo"})]
NEXT = "<|end|><|start|>assistant"
THOUGHT = f"<|channel|>analysis<|message|>Hm.{NEXT}"


def written(name, calls):
    return FAMILIES[name].calls(calls)


@pytest.mark.parametrize(
    ("name", "wish", "expected"),
    [
        (QWEN, "Hm.\n" + written(QWEN, OSLO), ("Hm.", None, OSLO)),
        (
            QWEN,
            "I may use <tool_call> here.</think>No.",
            ("I may use <tool_call> here.", "No.", []),
        ),
        (QWEN, "</think>Use <function=foo> so.", (None, "Use <function=foo> so.", [])),
        (QWEN, "</think><function=time>\n</function>", (None, None, TIME)),
        (QWEN, "Just wet.", ("Just wet.", "Just wet.", [])),
        ("GLM-5.2", "Hm." + written("GLM-5.2", OSLO), ("Hm.", None, OSLO)),
        ("Kimi-K2-Thinking", "<think>Hm." + written("Kimi-K2-Thinking", OSLO), ("Hm.", None, OSLO)),
        (
            "Kimi-K2-Instruct",
            "<|tool_call_begin|>functions.time:12<|tool_call_argument_begin|>{}",
            (None, None, TIME),
        ),
        ("LFM2.5-Instruct", 'So. [weather(city = "Oslo")]', (None, "So.", OSLO)),
        ("LFM2.5-Instruct", "See [time](url).", (None, "See [time](url).", [])),
        ("meta-llama-Llama-3.1-8B-Instruct", '{"name": "Ann"}', (None, '{"name": "Ann"}', [])),
        (GEMMA, "<channel|>Wet.<channel|>", (None, "Wet.", [])),
        (GEMMA, '<|tool_call>call:weather{ city: <|"|>Oslo<|"|> }<tool_call|>', (None, None, OSLO)),
        (GPT_OSS, THOUGHT + "<|channel|>final <|constrain|>JSON<|message|>{}", ("Hm.", "{}", [])),
        (GPT_OSS, THOUGHT * 2 + "<|channel|>final<|message|>Wet.", ("Hm.Hm.", "Wet.", [])),
        (
            GPT_OSS,
            THOUGHT + " to=functions.time<|channel|>analysis code<|message|>{}",
            ("Hm.", None, TIME),
        ),
    ],
)
def test_slips(open_model, name, wish, expected):
    with open_model(name) as model:
        for stream in (False, True):
            reply, _ = model.chat(wish, QUESTION, stream, tools=TOOLS)
            assert (reply.get("reasoning_content"), reply["content"], calls_of(reply)) == expected


def test_calls_that_end_unclosed_reasoning_count_if_they_are_valid(open_model):
    name = "Qwen-QwQ-32B"
    with open_model(name) as model:
        draft = f"Maybe {written(name, TIME)}? No.\n"
        reply, finish = model.chat(draft + written(name, OSLO + TIME), QUESTION, tools=TOOLS)
        assert (calls_of(reply), finish) == (OSLO + TIME, "tool_calls")
        for wish in (draft.strip(), written(name, [("weather", {"days": 3})])):
            reply, finish = model.chat(wish, QUESTION, tools=TOOLS)
            assert (reply["content"], calls_of(reply), finish) == (wish, [], "stop")


def test_granites_answer_loses_its_tags(open_model):
    with open_model("ibm-granite-granite-3.3-2B-Instruct") as model:
        wish = "<think>Hm.</think><response>Wet.</response>"
        reply, _ = model.chat(wish, chat_template_kwargs={"thinking": True})
    assert (reply["reasoning_content"], reply["content"]) == ("Hm.", "Wet.")


def test_options_keep_the_old_ways(open_model):
    with open_model("Qwen-Qwen3-0.6B") as model:
        reply, _ = model.chat("<think>A. B</think>C", stop=["."], stop_scope="all")
        assert (reply["reasoning_content"], reply["content"]) == ("A", "")
        reply, _ = model.chat("A<think>B</think>C", reasoning_start="anywhere")
        assert (reply["reasoning_content"], reply["content"]) == ("B", "AC")
        wish = written("Qwen-Qwen3-0.6B", TIME + OSLO)
        assert calls_of(model.chat(wish, tools=TOOLS, parallel_tool_calls=False)[0]) == TIME
    with open_model(GEMMA) as model:
        assert "<|think|>" in model.replayer.prompt(QUESTION)
        assert "<|think|>" not in model.replayer.prompt(QUESTION, reasoning="template")


# ---- Prompts ----


def test_llama_is_told_the_date(open_model):
    with open_model("meta-llama-Llama-3.1-8B-Instruct") as model:
        days = [datetime.datetime.now().astimezone()]
        prompt = model.replayer.prompt(QUESTION)
        days.append(datetime.datetime.now().astimezone())
    assert any(f"Today Date: {day:%d %b %Y}" in prompt for day in days)


def test_gemma_gets_a_turn_after_text_and_a_call(open_model):
    call = called(("time", "{}"), content="Wait.")
    with open_model(GEMMA) as model:
        prompt = model.replayer.prompt([*QUESTION, call, result(call["tool_calls"][0], "Noon")])
    assert prompt.endswith("Wait.<turn|>\n<|turn>model\n")


def test_a_lazy_grammar_holds_from_its_trigger():
    fields = {"grammar": 'root ::= "<n>" [0-9] "!"', "grammar_lazy": True}
    with replaying() as model:
        for triggers in (["<n>"], [{"type": 1, "value": "<n>"}]):
            assert (
                model.chat("Any text", grammar_triggers=triggers, **fields)[0]["content"]
                == "Any text"
            )
            reply, finish = model.chat("Any <n>7 more", grammar_triggers=triggers, **fields)
            assert (reply["content"], finish) == ("Any <n>7!", "stop")
        body = {"prompt": "Hi"} | fields
        assert "grammar_triggers" in model.server.refusal("/completion", body)
        body["grammar_triggers"] = [{"type": 2, "value": "<.*>"}]
        assert "not a pattern" in model.server.refusal("/completion", body)
        assert "ChatML" in json.dumps(model.server.log)
