"""What every API has: all the controls, its own errors, and a tool loop through its own package."""

import contextlib
import json

import pytest
from apis import APIS, events_in, twin_of
from families import hermes
from replaying import TOOL_TEMPLATE, replaying
from sdk_clients import CLIENTS, Turn
from serving import serve_scripted

every_api = pytest.mark.parametrize("api", APIS.values(), ids=APIS)
both_ways = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(scope="module")
def server():
    with serve_scripted() as running:
        yield running


@pytest.fixture(scope="module")
def model():
    with replaying(TOOL_TEMPLATE) as replayer:
        yield replayer


# ---- The official packages ----

PLACE = {"type": "object", "properties": {"city": {"type": "string"}, "x": {"type": "number"}}}
TOOLS = [
    {"type": "function", "function": {"name": "rain", "description": "?", "parameters": PLACE}}
]


@both_ways
@pytest.mark.parametrize("client", CLIENTS)
def test_a_tool_loop_with_a_ban_and_a_rule(model, client, stream):
    controls = {"banned_strings": ["a tapestry"], "rules": 'replace "moist" with "wet."'}
    talk = client(model.server.url, "Is it wet?", TOOLS, **controls)
    calls = [("rain", {"city": "Bé", "x": 59.913868123}), ("rain", {})]
    model.wish("<think>Ask.</think>Let me look.\n" + hermes(calls))
    assert talk.ask(stream) == Turn("Let me look.", "Ask.", calls)

    talk.give(["3 mm", "none"])
    model.wish("One more: a tapestry of rain.")
    before = model.server.metrics()["reins_rewinds_total"]
    answer = talk.ask(stream).text
    assert answer.startswith("One more:")
    assert "tapestry" not in answer
    assert model.server.metrics()["reins_rewinds_total"] > before

    talk.history.append({"role": "user", "content": "So?"})
    model.wish("It is moist out.")
    assert talk.ask(stream) == Turn("It is wet.", "", [])


def test_all_packages_make_the_same_prompt():
    """Then the prompt cache has all of it but the last token."""
    with replaying(TOOL_TEMPLATE) as model:
        decoded = []
        for client in CLIENTS:
            talk = client(model.server.url, "Is it wet?", [])
            talk.history.insert(0, {"role": "system", "content": "Be brief."})
            model.wish("<think>Hm.</think>Yes.")
            talk.ask(stream=True)
            talk.history.append({"role": "user", "content": "Sure?"})
            model.wish("Yes.")
            talk.ask(stream=True)
            decoded.append(model.server.get("/slots")[0]["n_prompt_tokens"])
        assert len(set(decoded)) == 1


# ---- Controls ----

CONTROLS = [
    {"banned_strings": ["the cat", "at "], "banned_regex": ["d.g"]},
    {"rules": ['replace "cat" with "CAT"', "after 6 words: temp = 0"]},
    {"script": '(" dog ran" : 999)'},
    {"grammar": 'root ::= [a-c]{9} "!"'},
    {"json_schema": {"enum": ["one", "two"]}},
    {"presets": ["no-loops"], "spec_type": "suffix", "dry_multiplier": 2, "dry_allowed_length": 1},
    {"stop": [" on"], "logit_bias": [[" mat", 3]]},
]


@both_ways
@every_api
def test_every_control_gives_the_text_that_it_gives_elsewhere(server, api, stream):
    texts = []
    for controls in [{}, *CONTROLS]:
        fields = controls | {"seed": 3, "max_tokens": 40}
        texts.append(api.text(server, "hi", stream=stream, **fields))
        assert texts[-1] == twin_of(api).text(server, "hi", **fields), controls
    assert len(set(texts)) == len(texts)


@both_ways
@every_api
def test_a_trace_comes_with_the_reply(server, api, stream):
    reply = api.request(server, "hi", stream=stream, trace=True, max_tokens=3, seed=1)
    trace = [entry for event in events_in(reply.text) for entry in event.get("trace", [])]
    assert len(trace) >= 3


@every_api
def test_check_knows_the_route(server, api):
    path = "/reins/check?route=" + api.path
    assert server.post(path, api.body("hi", []))["ok"]
    body = api.body("hi", []) | {"rules": "after three: end"}
    assert [f.get("field") for f in server.post(path, body)["findings"]] == ["rules"]


# ---- Errors ----


@every_api
def test_a_bad_field_is_named_in_the_apis_own_error(server, api):
    assert api.refusal(server, "hi", top_k="many").startswith("top_k")
    assert api.refusal(server, "hi", lora=[{"id": 0, "scale": 1}]).startswith("lora")
    reply = server.request(api.path, b"{")
    assert (reply.status, "not valid JSON" in api.message_in(reply.json())) == (400, True)


@pytest.mark.parametrize("name", ["responses", "messages", "ollama-chat", "kobold"])
def test_an_api_without_choices_refuses_several(server, name):
    assert APIS[name].refusal(server, "hi", n=2).startswith("n must be")


def test_every_api_needs_the_key():
    with serve_scripted(api_key="secret") as server:
        for api in APIS.values():
            assert "Invalid API Key" in api.refusal(server, "hi", status=401)
            assert api.text(server, "hi", max_tokens=2, headers={"X-Api-Key": "secret"})
        for path in ("/api/tags", "/api/ps", "/api/extra/perf", "/api/extra/generate/check"):
            assert server.request(path).status == 401
        for path in ("/api/show", "/api/extra/abort", "/api/extra/tokencount", "/infill"):
            assert server.request(path, {}).status == 401


@pytest.mark.parametrize(
    ("path", "feature"),
    [
        ("/api/embed", "embeddings"),
        ("/api/extra/embeddings", "embeddings"),
        ("/api/pull", "a server has one"),
        ("/v1/streams/lookup", "resumed"),
        ("/models/load", "router mode"),
        ("/v1/responses/resp_1", "stored responses"),
        ("/v1/messages/batches", "batches"),
    ],
)
def test_what_chooses_no_token_is_refused_by_name(server, path, feature):
    reply = server.request(path, {})
    assert (reply.status, feature in reply.text) == (501, True)


LAST_EVENTS = {
    "responses": lambda e: e["type"] == "response.failed" and e["response"]["error"]["message"],
    "messages": lambda e: e["error"]["type"] == "overloaded_error" and e["error"]["message"],
    "ollama-chat": lambda e: e["error"],
    "kobold": lambda e: e["detail"]["msg"],
}


def test_a_waiting_stream_is_kept_alive_and_ends_in_its_apis_error():
    with serve_scripted(parallel=1) as server, contextlib.ExitStack() as stack:
        stack.enter_context(server.open("/completion", {"prompt": "<slow>", "stream": True}))
        server.wait_for_load(1)
        streams = {}
        for name in LAST_EVENTS:
            api = APIS[name]
            body = api.body("hi", []) | {"stream": True}
            streams[name] = stack.enter_context(server.open(api.stream_path or api.path, body))
        for name, response in streams.items():
            events = (json.loads(x.removeprefix(b"data: ")) for x in response if b"{" in x)
            alive = next(
                e for e in events if "response" not in e and e.get("type") != "message_start"
            )
            assert APIS[name].text_in(alive) == ""
        server.process.terminate()
        for name, response in streams.items():
            last = events_in(response.read().decode())[-1]
            assert LAST_EVENTS[name](last) == "the server is shutting down"


# ---- Counting ----


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("chat", "/v1/chat/completions/input_tokens"),
        ("responses", "/v1/responses/input_tokens"),
        ("messages", "/v1/messages/count_tokens"),
    ],
)
def test_tokens_are_counted_even_past_the_context(server, name, path):
    used = APIS["chat"].request(server, "qqq", max_tokens=1).json()["usage"]["prompt_tokens"]
    assert server.post(path, APIS[name].body("qqq", []))["input_tokens"] == used
    assert server.post(path, APIS[name].body("q" * 50003, []))["input_tokens"] == used + 50000


def test_timings_for_each_token(server):
    body = {"prompt": "hi", "max_tokens": 4, "timings_per_token": True, "seed": 1}
    for path in ("/completion", "/v1/completions"):
        timings = [event["timings"] for event in server.stream(path, body)]
        assert [each["predicted_n"] for each in timings] == [1, 2, 3, 4, 4]
        assert {each["prompt_n"] + each["cache_n"] for each in timings} == {2}
