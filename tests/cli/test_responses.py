"""OpenAI's Responses API. test_apis.py has what it shares with the others."""

import json

import openai
import pydantic
import pytest
from apis import events_in
from families import hermes
from openai.types.responses import Response, ResponseStreamEvent
from replaying import TOOL_TEMPLATE, replaying
from serving import serve_scripted

PATH = "/v1/responses"
EVENT = pydantic.TypeAdapter(ResponseStreamEvent)
RUN = {"type": "function", "name": "run", "parameters": {"type": "object", "properties": {}}}
GRAMMAR = {"type": "grammar", "syntax": "lark", "definition": "start: X"}
PATCH = {"type": "custom", "name": "patch", "format": GRAMMAR}


@pytest.fixture(scope="module")
def model():
    with replaying(TOOL_TEMPLATE) as replayer:
        yield replayer


def respond(model, wish, **fields):
    """The response and its events, both checked against the package's types and each other."""
    body = {"input": "Hi", "seed": 1} | fields
    whole = model.request(wish, PATH, body)
    assert whole.status == 200, whole.text
    Response.model_validate(whole.json())
    text = model.request(wish, PATH, body | {"stream": True}).text
    events = events_in(text)
    for event in events:
        EVENT.validate_python(event)
        assert f"event: {event['type']}\ndata: " in text
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    streamed = events[-1]["response"]
    done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    assert done == streamed["output"]
    assert list(map(without_ids, done)) == list(map(without_ids, whole.json()["output"]))
    return whole.json(), events


def without_ids(item):
    return {key: value for key, value in item.items() if key not in ("id", "call_id")}


def count(model, path, body):
    return model.server.post(path + "/input_tokens", body)["input_tokens"]


def test_items_come_one_after_the_other(model):
    response, events = respond(
        model, "<think>Hm.</think>Ok.\n" + hermes([("run", {})]), tools=[RUN]
    )
    assert [item["type"] for item in response["output"]] == [
        "reasoning",
        "message",
        "function_call",
    ]
    kinds = [event["type"].removeprefix("response.") for event in events]
    assert " ".join(kind for i, kind in enumerate(kinds) if kinds[i - 1] != kind) == (
        "created in_progress output_item.added content_part.added reasoning_text.delta "
        "reasoning_text.done content_part.done output_item.done output_item.added "
        "content_part.added output_text.delta output_text.done content_part.done output_item.done "
        "output_item.added function_call_arguments.delta function_call_arguments.done "
        "output_item.done completed"
    )
    assert len({item["id"] for item in response["output"]}) == 3
    assert 3 <= response["usage"]["output_tokens_details"]["reasoning_tokens"] <= 4


def test_a_reply_that_is_cut_off_is_incomplete(model):
    response, events = respond(model, "abcdef", max_output_tokens=3)
    assert (response["status"], events[-1]["type"]) == ("incomplete", "response.incomplete")
    assert response["incomplete_details"] == {"reason": "max_output_tokens"}
    assert response["output"][0]["status"] == "incomplete"
    assert response["output"][0]["content"][0]["text"] == "abc"


def test_namespaces_and_custom_tools_go_there_and_back(model):
    tools = [{"type": "namespace", "name": "os", "description": "", "tools": [RUN]}, PATCH]
    calls = [("os__run", {}), ("patch", {"input": '+ "a"\n'})]
    response, _ = respond(model, hermes(calls), tools=[*tools, {"type": "web_search"}])
    assert list(map(without_ids, response["output"])) == [
        {"type": "function_call", "namespace": "os", "name": "run", "arguments": "{}"}
        | {"status": "completed"},
        {"type": "custom_tool_call", "name": "patch", "input": '+ "a"\n', "status": "completed"},
    ]
    model.server.logged("leaving out tools of the type web_search")

    ids = [item["call_id"] for item in response["output"]]
    items = [{"role": "user", "content": "Hi"}, *response["output"]]
    items += [
        {"type": "function_call_output", "call_id": ids[0], "output": "A"},
        {"type": "custom_tool_call_output", "call_id": ids[1], "output": "B"},
    ]
    sent = [{"function": {"name": name, "arguments": json.dumps(given)}} for name, given in calls]
    messages = [items[0], {"role": "assistant", "tool_calls": sent}]
    messages += [{"role": "tool", "content": text} for text in "AB"]
    assert count(model, PATH, {"input": items}) == count(
        model, "/v1/chat/completions", {"messages": messages}
    )


@pytest.mark.parametrize(
    ("choice", "names"),
    [
        ("none", []),
        ("required", ["run", "patch"]),
        ({"type": "function", "name": "run"}, ["run"]),
        ({"type": "allowed_tools", "mode": "required", "tools": [PATCH]}, ["patch"]),
    ],
)
def test_tool_choice(model, choice, names):
    response, _ = respond(model, "No.", tools=[RUN, PATCH], tool_choice=choice)
    called = {item["name"] for item in response["output"] if "call_id" in item}
    assert called <= set(names)
    assert bool(called) == bool(names)


def test_structured_output_is_parsed_by_the_package(model):
    class Answer(pydantic.BaseModel):
        wet: bool

    client = openai.OpenAI(base_url=model.server.url + "/v1", api_key="none")
    model.wish('{"wet": true, "more": 1}')
    response = client.responses.parse(model="m", input="Hi", text_format=Answer)
    assert response.output_parsed == Answer(wet=True)


def test_an_effort_of_none_turns_reasoning_off(model):
    off = count(model, PATH, {"input": "Hi", "reasoning": {"effort": "none"}})
    assert off - count(model, PATH, {"input": "Hi", "reasoning": {"effort": "low"}}) == 2


def test_logprobs_spell_the_text(model):
    fields = {"include": ["message.output_text.logprobs"], "top_logprobs": 2}
    response, _ = respond(model, "<think>Hm.</think>Yes.", **fields)
    logprobs = response["output"][1]["content"][0]["logprobs"]
    assert "".join(entry["token"] for entry in logprobs) == "Yes."
    assert {len(entry["top_logprobs"]) for entry in logprobs} == {2}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"input": None}, "input must be"),
        ({"previous_response_id": "resp_1"}, "previous_response_id is not supported"),
        ({"background": True}, "background is not supported"),
        ({"input": [{"type": "item_reference", "id": "1"}]}, 'input[0] is of type "item_ref'),
        ({"input": [{"role": "user", "content": [{"type": "input_file"}]}]}, '"input_file"'),
        ({"input": [{"type": "function_call", "name": "f"}]}, 'needs a string "arguments"'),
        ({"input": [{"content": "Hi"}]}, "input[0].role"),
        ({"tools": [{"type": "function", "function": RUN}]}, "tools[0] needs a type, and a name"),
        ({"tools": [{"type": "namespace", "name": "n" * 999, "tools": [RUN]}]}, "a namespace's"),
        ({"tool_choice": {"type": "web_search"}}, "tool_choice must be"),
        ({"text": {"format": {"type": "json_schema"}}}, "text.format.schema must be"),
        ({"max_output_tokens": "all"}, "max_output_tokens"),
    ],
)
def test_a_mistake_is_named(model, fields, message):
    reply = model.server.request(PATH, {"input": "Hi"} | fields)
    assert (reply.status, reply.json()["error"]["type"]) == (400, "invalid_request_error")
    assert message in reply.json()["error"]["message"]


def test_a_long_conversation_is_refused_or_truncated():
    turns = [{"role": role, "content": "q" * 900} for role in ["user", "assistant"] * 4 + ["user"]]
    body = {"input": turns, "instructions": "Be brief.", "max_output_tokens": 1}
    with serve_scripted() as server:
        reply = server.request(PATH, body)
        assert (reply.status, reply.json()["error"]["code"]) == (400, "context_length_exceeded")
        used = server.post(PATH, body | {"truncation": "auto"})["usage"]["input_tokens"]
        assert used == server.post(PATH, body | {"input": turns[-3:]})["usage"]["input_tokens"]
