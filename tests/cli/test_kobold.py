"""koboldcpp's API. test_apis.py has what it shares with the others."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from apis import events_in
from serving import serve_scripted, wait_until

GENERATE = "/api/v1/generate"
STREAM = "/api/extra/generate/stream"
SLOW = {"prompt": "<slow>", "max_length": 3000, "sampler_seed": 1}


@pytest.fixture(scope="module")
def server():
    with serve_scripted() as running:
        yield running


def generate(server, **fields):
    body = {"prompt": "hi", "max_length": 40, "sampler_seed": 1} | fields
    return server.post(GENERATE, body)["results"][0]


def complete(server, **fields):
    return server.post("/completion", {"prompt": "hi", "n_predict": 40, "seed": 1} | fields)[
        "content"
    ]


def poll(server, genkey, **keywords):
    body = {"genkey": genkey}
    return server.post("/api/extra/generate/check", body, **keywords)["results"][0]["text"]


def abort(server, genkey, **keywords):
    return server.post("/api/extra/abort", {"genkey": genkey}, **keywords)["success"]


def test_what_clients_probe(server):
    assert server.get("/api/v1/model") == {"result": "koboldcpp/scripted"}
    assert server.get("/api/v1/info/version/") == {"result": "1.2.5"}
    version = server.get("/api/extra/version")
    assert (version["result"], version["protected"], version["vision"]) == (
        "KoboldCpp",
        False,
        True,
    )
    for path in ("/api/extra/true_max_context_length", "/api/v1/config/max_context_length"):
        assert server.get(path) == {"value": 4096}
    assert server.get("/api/extra/perf")["queue"] == 0
    ids = server.post("/tokenize", {"content": "a cat"})["tokens"]
    assert server.post("/api/extra/tokencount", {"prompt": "a cat"}) == {"value": 2, "ids": ids}


def test_probes_need_no_key_and_keep_the_models_name():
    with serve_scripted(api_key="secret") as server:
        assert server.get("/api/extra/version")["protected"]
        assert server.get("/api/v1/model") == {"result": "koboldcpp/protected-model"}
        named = server.get("/api/v1/model", headers={"Authorization": "Bearer secret"})
        assert named == {"result": "koboldcpp/scripted"}


def test_its_names_for_samplers_and_bans(server):
    theirs = {
        "rep_pen": 1.3,
        "rep_pen_range": 8,
        "typical": 0.8,
        "banned_tokens": ["the Cat", "og"],
    }
    ours = {"repeat_penalty": 1.3, "repeat_last_n": 8, "typical_p": 0.8}
    ours["banned_strings"] = ["the cat", "og"]
    assert generate(server, **theirs)["text"] == complete(server, **ours) != complete(server)


def test_a_range_of_0_gives_dry_the_whole_context(server):
    dry = {"dry_multiplier": 5, "dry_allowed_length": 1, "dry_penalty_last_n": 0}
    whole = complete(server, **dry | {"dry_penalty_last_n": -1})
    assert generate(server, **dry)["text"] == whole != complete(server, **dry)
    assert complete(server, **dry, api_type="koboldcpp") == whole  # as SillyTavern sends it


def test_a_stop_is_trimmed_unless_asked_for(server):
    trimmed = generate(server, stop_sequence=[" cat"])
    kept = {"stop_sequence": [" cat"], "trim_stop": False}
    assert trimmed["finish_reason"] == "stop"
    assert generate(server, **kept)["text"] == trimmed["text"] + " cat"
    text = server.request(STREAM, {"prompt": "hi", "sampler_seed": 1} | kept).text
    assert text.count("event: message\ndata: ") == len(events_in(text))
    assert "".join(event["token"] for event in events_in(text)) == trimmed["text"] + " cat"


def test_a_long_prompt_loses_its_start_and_keeps_the_memory(server):
    story = "".join(f"{i:04}" for i in range(30000))
    reply = generate(server, memory="MEMO", prompt=story, max_context_length=100)
    assert reply["prompt_tokens"] == 60
    assert reply["text"] == complete(server, prompt="MEMO" + story[-56:])
    assert generate(server, prompt=story, max_context_length=10**6)["prompt_tokens"] == 4096 - 40
    server.logged("/api/v1/generate 200.*prompt cut to fit")
    refused = server.request(
        GENERATE, {"prompt": "a", "memory": "q" * 99, "max_context_length": 99}
    )
    assert "memory and images take 99 tokens" in refused.json()["detail"]["msg"]


def test_a_story_that_has_lost_its_start_is_not_read_again():
    story = "".join(f"{i:04}" for i in range(300))
    with serve_scripted(cache_reuse=16) as server:
        first = generate(server, memory="MEMO", prompt=story, max_context_length=1000)["text"]
        before = server.metrics()["llamacpp:prompt_tokens_total"]
        generate(server, memory="MEMO", prompt=story + first + "12345", max_context_length=1000)
        assert server.metrics()["llamacpp:prompt_tokens_total"] - before < 50


def test_only_its_key_polls_and_aborts_a_request():
    ours, theirs = ({"headers": {"Authorization": f"Bearer {key}"}} for key in ("ours", "theirs"))
    with serve_scripted(api_key="ours,theirs") as server, ThreadPoolExecutor() as pool:
        running = pool.submit(server.post, GENERATE, SLOW | {"genkey": "KCPP1"}, **ours)
        seen = wait_until(lambda: poll(server, "KCPP1", **ours), "some text")
        for genkey, who in [("KCPP2", ours), ("KCPP", ours), ("", ours), ("KCPP1", theirs)]:
            assert (poll(server, genkey, **who), abort(server, genkey, **who)) == ("", "false")
        assert server.post("/api/extra/abort", b"", **ours)["success"] == "false"
        assert server.get("/api/extra/generate/check", **ours) == {"results": [{"text": ""}]}
        wait_until(lambda: len(poll(server, "KCPP1", **ours)) > len(seen) + 50, "more text")

        assert abort(server, "KCPP1", **ours) == "true"
        result = running.result()["results"][0]
        assert result["text"].startswith(seen)
        assert result["completion_tokens"] < 3000
        wait_until(lambda: abort(server, "KCPP1", **ours) == "false", "its key to be forgotten")


def test_a_waiting_request_of_any_api_can_be_aborted():
    with serve_scripted(parallel=1) as server, ThreadPoolExecutor() as pool:
        first = pool.submit(server.request, STREAM, SLOW | {"genkey": "first"})
        server.wait_for_load(1)
        second = pool.submit(server.post, "/v1/completions", {"prompt": "hi", "genkey": "second"})
        server.wait_for_load(1, waiting=1)
        assert abort(server, "second") == "true"
        assert second.result()["choices"][0]["text"] == ""
        assert abort(server, "first") == "true"
        assert events_in(first.result().text)[-1]["finish_reason"] == "length"
