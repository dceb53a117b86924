"""Anthropic's Messages API. test_apis.py has what it shares with the others."""

import anthropic
import pydantic
import pytest
from anthropic.types import Message, RawMessageStreamEvent
from apis import events_in
from families import hermes
from replaying import TOOL_TEMPLATE, replaying
from serving import serve_scripted

PATH = "/v1/messages"
EVENT = pydantic.TypeAdapter(RawMessageStreamEvent)
HI = {"role": "user", "content": "Hi"}
TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in ("run", "look")]


@pytest.fixture(scope="module")
def model():
    with replaying(TOOL_TEMPLATE, flags=["cache_ram=0"]) as replayer:
        yield replayer


def ask(model, wish, **fields):
    reply = model.request(wish, PATH, {"messages": [HI], "seed": 1} | fields)
    assert reply.status == 200, reply.text
    return Message.model_validate(reply.json())


def has_prompt_of(model, body, messages):
    """Whether a chat completion with these messages finds all of its prompt in the cache."""
    usage = ask(model, "", **body).usage
    model.wish("")
    other = model.server.post("/v1/chat/completions", {"messages": messages})["usage"]
    length = usage.input_tokens + usage.cache_read_input_tokens
    return length == other["prompt_tokens"] == other["prompt_tokens_details"]["cached_tokens"] + 1


def test_blocks_come_one_after_the_other(model):
    wish = "<think>Hm.</think>Ok.\n" + hermes([("run", {}), ("look", {})])
    text = model.request(wish, PATH, {"messages": [HI], "tools": TOOLS, "stream": True}).text
    events = [EVENT.validate_python(event) for event in events_in(text)]
    assert all(f"event: {event.type}\ndata: " in text for event in events)
    steps = [
        (e.index, getattr(getattr(e, "delta", None) or getattr(e, "content_block", e), "type", 0))
        for e in events[1:-2]
    ]
    assert [f"{index} {kind}" for index, kind in dict.fromkeys(steps)] == [
        *("0 thinking", "0 thinking_delta", "0 signature_delta", "0 content_block_stop"),
        *("1 text", "1 text_delta", "1 content_block_stop"),
        *("2 tool_use", "2 input_json_delta", "2 content_block_stop"),
        *("3 tool_use", "3 input_json_delta", "3 content_block_stop"),
    ]
    assert events[0].message.usage.input_tokens > 0
    assert (events[-2].delta.stop_reason, events[-1].type) == ("tool_use", "message_stop")


@pytest.mark.parametrize(
    ("fields", "text", "reason", "sequence"),
    [
        ({}, "abc END d", "end_turn", None),
        ({"max_tokens": 2}, "ab", "max_tokens", None),
        ({"stop_sequences": ["x", " END"]}, "abc", "stop_sequence", " END"),
    ],
)
def test_why_it_stopped(model, fields, text, reason, sequence):
    message = ask(model, "abc END d", **fields)
    assert (message.content[0].text, message.stop_reason) == (text, reason)
    assert message.stop_sequence == sequence


def test_a_prefill_is_not_repeated(model):
    message = ask(model, " two", messages=[HI, {"role": "assistant", "content": "One"}])
    assert [block.text for block in message.content] == [" two"]


def test_thinking_has_a_switch_and_a_budget(model):
    thinking = {"type": "enabled", "budget_tokens": 3}
    assert ask(model, "<think>abcdef</think>", thinking=thinking).content[0].thinking == "abc"
    blocks = ask(model, "Yes.", thinking={"type": "disabled"}).content
    assert [block.type for block in blocks] == ["text"]
    counts = [
        model.server.post(PATH + "/count_tokens", {"messages": [HI], "thinking": {"type": kind}})
        for kind in ("adaptive", "disabled")
    ]
    assert counts[1] == {"input_tokens": counts[0]["input_tokens"] + 2}


@pytest.mark.parametrize(
    ("choice", "names"),
    [
        ({"type": "auto"}, ["run", "look"]),
        ({"type": "auto", "disable_parallel_tool_use": True}, ["run"]),
        ({"type": "tool", "name": "look"}, ["look"]),
        ({"type": "none"}, []),
    ],
)
def test_tool_choice(model, choice, names):
    tools = [*TOOLS, {"type": "web_search_20250305", "name": "web_search"}]
    message = ask(model, hermes([("run", {}), ("look", {})]), tools=tools, tool_choice=choice)
    assert [block.name for block in message.content if block.type == "tool_use"] == names
    model.server.logged("leaving out tools of the type web_search_20250305")


def test_structured_output_is_parsed_by_the_package(model):
    class Answer(pydantic.BaseModel):
        wet: bool

    client = anthropic.Anthropic(base_url=model.server.url, api_key="none")
    model.wish('{"wet": true, "more": 1}')
    message = client.messages.parse(model="m", max_tokens=50, messages=[HI], output_format=Answer)
    assert message.parsed_output == Answer(wet=True)


def test_blocks_become_the_messages_that_a_template_knows(model):
    def text(words):
        return {"type": "text", "text": words, "cache_control": {"type": "ephemeral"}}

    call = {"type": "tool_use", "id": "1", "name": "run", "input": {"a": 1}}
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": ""}
    result = {"type": "tool_result", "tool_use_id": "1", "content": [text("A"), text("B")]}
    body = {
        "system": [text("x-anthropic-billing-header: cch=123;"), text("Be"), text("brief.")],
        "messages": [
            HI,
            {"role": "user", "content": [text("there")]},
            {"role": "assistant", "content": [thinking, text("Ok."), call]},
            {"role": "user", "content": [text("Go on."), result]},
        ],
    }
    calls = [{"id": "1", "function": {"name": "run", "arguments": '{"a": 1}'}}]
    messages = [
        {"role": "system", "content": "Be\nbrief."},
        {"role": "user", "content": "Hi\nthere"},
        {"role": "assistant", "content": "Ok.", "reasoning_content": "Hm.", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "1", "content": "A\nB"},
        {"role": "user", "content": "Go on."},
    ]
    assert not has_prompt_of(model, body | {"system": "Be\nbreif."}, messages)
    assert has_prompt_of(model, body, messages)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"messages": []}, "messages must be"),
        ({"messages": [{"role": "robot", "content": "Hi"}]}, "messages[0].role"),
        ({"messages": [{"role": "user"}]}, "messages[0].content must be"),
        ({"messages": [{"role": "user", "content": [{"type": "document"}]}]}, '"document"'),
        ({"messages": [{"role": "user", "content": [{"type": "tool_result"}]}]}, "tool_use_id"),
        ({"system": 1}, "system must be"),
        ({"tools": [{"name": "f"}]}, "tools[0] needs a name and an input_schema"),
        ({"tool_choice": {"type": "all"}}, "tool_choice.type"),
        ({"thinking": {"type": "on"}}, "thinking.type"),
        ({"thinking": {"type": "enabled", "budget_tokens": "x"}}, "thinking.budget_tokens"),
        ({"stop_sequences": [1]}, "stop_sequences"),
    ],
)
def test_a_mistake_is_named(model, fields, message):
    reply = model.server.request(PATH, {"messages": [HI]} | fields)
    error = reply.json()
    assert (reply.status, error["type"]) == (400, "error")
    assert error["error"]["type"] == "invalid_request_error"
    assert message in error["error"]["message"]


def test_the_package_raises_its_own_errors():
    with serve_scripted(api_key="secret") as server:
        request = {"model": "m", "max_tokens": 1, "messages": [HI | {"content": "q" * 5000}]}
        with pytest.raises(anthropic.AuthenticationError):
            anthropic.Anthropic(base_url=server.url, api_key="other").messages.create(**request)
        with pytest.raises(anthropic.BadRequestError, match=r"too long: 5\d+ tokens > 4095 max"):
            anthropic.Anthropic(base_url=server.url, api_key="secret").messages.create(**request)
