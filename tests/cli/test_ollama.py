"""Ollama's API. test_apis.py has what it shares with the others."""

import json

import ollama
import pytest
from families import hermes
from replaying import TOOL_TEMPLATE, replaying
from serving import serve_scripted

HI = {"role": "user", "content": "Hi"}


@pytest.fixture(scope="module")
def server():
    with serve_scripted() as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    return ollama.Client(server.url)


@pytest.fixture(scope="module")
def model():
    with replaying(TOOL_TEMPLATE) as replayer:
        yield replayer


def test_the_model_and_its_presets_are_listed_and_shown(server, client, model):
    names = [entry.model for entry in client.list().models]
    assert names == [entry["id"] for entry in server.get("/v1/models")["data"]]
    assert "scripted:no-loops" in names
    assert [(entry.model, entry.context_length) for entry in client.ps().models] == [
        ("scripted", 4096)
    ]
    shown = client.show("scripted")
    assert shown.modelinfo[shown.modelinfo["general.architecture"] + ".context_length"] == 4096
    assert "thinking" not in shown.capabilities
    capabilities = ollama.Client(model.server.url).show("any").capabilities
    assert capabilities == ["completion", "tools", "thinking", "vision", "insert"]
    assert server.get("/api/version")["version"].count(".") == 2


def test_it_streams_lines_unless_told_not_to(server):
    reply = server.request("/api/generate", {"prompt": "hi", "options": {"num_predict": 3}})
    assert reply.headers["Content-Type"] == "application/x-ndjson"
    *pieces, last = map(json.loads, reply.text.splitlines())
    assert [piece["done"] for piece in pieces] == [False] * 3
    assert (last["done"], last["done_reason"], last["eval_count"]) == (True, "length", 3)


def test_options_outweigh_fields_and_no_ban_is_lost(server):
    def text(**fields):
        body = {"prompt": "hi", "stream": False, "seed": 1, "max_tokens": 60} | fields
        return server.post("/api/generate", body)["response"]

    inner = {"seed": 2, "banned_strings": ["dog"], "prompt": "other"}
    assert text(banned_strings=["cat"], options=inner) == text(
        seed=2, banned_strings=["cat", "dog"]
    )


def test_an_empty_request_loads_the_model(client):
    assert client.generate("m").done_reason == client.chat("m").done_reason == "load"


def test_context_goes_on_from_an_earlier_reply(server, client):
    options = {"num_predict": 5, "seed": 1}
    first = client.generate("m", "hi", options=options)
    assert len(first.context) == first.prompt_eval_count + 5
    second = client.generate("m", "hi", context=first.context, options=options)
    assert second.context[: len(first.context)] == first.context
    direct = server.post("/completion", {"prompt": second.context[:-5], "n_predict": 5, "seed": 1})
    assert second.response == direct["content"] != first.response


def test_system_and_suffix(server, client):
    options = {"num_predict": 9, "seed": 1}
    messages = [{"role": "system", "content": "Be brief."}, HI]
    told = client.generate("m", "Hi", system="Be brief.", options=options).response
    assert told == client.chat("m", messages, options=options).message.content
    filled = server.post(
        "/v1/completions", {"prompt": "a", "suffix": "b", "max_tokens": 9, "seed": 1}
    )
    assert client.generate("m", "a", "b", options=options).response == filled["choices"][0]["text"]


def test_format_think_and_logprobs(model):
    client = ollama.Client(model.server.url)
    model.wish("<think>Hm.</think>78")
    reply = client.generate("m", "Hi", format={"enum": [7]}, think=True)
    assert (reply.thinking, reply.response) == ("Hm.", "7")
    model.wish("{} and more")
    assert client.chat("m", [HI], format="json").message.content.strip() == "{}"
    model.wish("Yes.")
    off = client.chat("m", [HI], think=False, logprobs=True, top_logprobs=2)
    assert "".join(entry.token for entry in off.logprobs) == off.message.content == "Yes."
    model.wish("")
    assert off.prompt_eval_count - client.chat("m", [HI], think="low").prompt_eval_count == 2


def test_a_call_that_is_cut_off_is_not_given(model):
    schema = {"type": "object", "properties": {"a": {"type": "string"}}}
    tools = [{"type": "function", "function": {"name": "f", "parameters": schema}}]
    model.wish(hermes([("f", {"a": "x" * 90})]))
    reply = ollama.Client(model.server.url).chat(
        "m", [HI], tools=tools, options={"num_predict": 60}
    )
    assert (reply.done_reason, reply.message.tool_calls) == ("length", None)


@pytest.mark.parametrize("size", [40, 300, 900, 3300])
def test_a_long_chat_loses_the_fewest_turns_that_will_do(server, size):
    """The twin tries one start after the other."""
    system = {"role": "system", "content": "Be brief."}
    roles = ["user", "assistant"] * (3000 // size + 1) + ["user"]
    turns = [{"role": role, "content": "q" * (size + i % 7)} for i, role in enumerate(roles)]

    def length(messages):
        body = {"messages": messages}
        return server.post("/v1/chat/completions/input_tokens", body)["input_tokens"]

    lengths = (length([system, *turns[first:]]) for first in range(0, len(turns), 2))
    body = {"messages": [system, *turns], "stream": False, "options": {"num_predict": 20}}
    reply = server.post("/api/chat", body)
    assert reply["prompt_eval_count"] == next(count for count in lengths if count <= 4096 - 20)
    server.logged("/api/chat 200.*prompt cut to fit")
    refused = server.request("/api/chat", body | {"truncate": False})
    assert (refused.status, "exceeds the available context" in refused.text) == (400, True)


def test_a_shortened_chat_still_reasons_and_calls(model):
    turns = [{"role": role, "content": "q" * 600000} for role in ("user", "assistant")]
    tools = [{"type": "function", "function": {"name": "f"}}]
    model.wish("<think>Hm.</think>" + hermes([("f", {})]))
    reply = ollama.Client(model.server.url).chat("m", [*turns, HI], tools=tools)
    assert (reply.message.thinking, reply.message.tool_calls[0].function.name) == ("Hm.", "f")
    assert reply.prompt_eval_count < 200


def test_a_last_turn_that_is_too_long_is_refused(client):
    messages = [HI, {"role": "assistant", "content": "Yes?"}, HI | {"content": "q" * 5000}]
    with pytest.raises(ollama.ResponseError, match="exceeds the available context"):
        client.chat("m", messages)


@pytest.mark.parametrize(
    ("path", "fields", "message"),
    [
        ("chat", {"messages": [{"content": "Hi"}]}, "messages[0]: it needs a role"),
        ("chat", {"messages": [HI | {"content": 1}]}, "messages[0]: content must be"),
        ("chat", {"messages": [HI | {"images": "x"}]}, "messages[0]: images must be"),
        ("chat", {"messages": "Hi"}, "messages must be"),
        ("generate", {"options": []}, "options must be"),
        ("generate", {"options": {"num_predict": "x"}}, "num_predict"),
        ("generate", {"format": "xml"}, "format must be"),
        ("generate", {"think": 1}, "think must be"),
        ("generate", {"template": "{{ .Prompt }}"}, "template is not supported"),
        ("generate", {"raw": True, "system": "Be brief."}, "no place for system"),
        ("generate", {"context": [10**6]}, "context: 1000000 is no token"),
    ],
)
def test_a_mistake_is_named(server, path, fields, message):
    reply = server.request("/api/" + path, {"prompt": "Hi"} | fields)
    assert (reply.status, message in reply.json()["error"]) == (400, True), reply.text
