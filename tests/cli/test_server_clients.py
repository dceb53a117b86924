"""Requests shaped as SillyTavern, mikupad and Open WebUI shape them, and replies read as they do.

tests/browser/test_sillytavern.py runs the first of them itself.
"""

import json

import pytest
from serving import serve

PROMPT = "the cat sat"
# The tiny model writes this for as long as nothing is banned.
SENTENCE = "the dog ran on the mat."
SCRIPT = f'("{SENTENCE}" : 999)'
BREAKERS = ["\n", ":", '"', "*"]


@pytest.fixture(scope="module")
def server(program, tiny, tmp_path_factory):
    script = tmp_path_factory.mktemp("script") / "sentence.txt"
    script.write_text(SCRIPT)
    with serve(program, "-m", tiny("llama"), "-c", 512, "-t", 1, "--script", script) as running:
        yield running


def alike(names, value):
    return dict.fromkeys(names.split(), value)


# ---- SillyTavern 1.19, newly installed, in llama.cpp mode

TAVERN = {
    "prompt": PROMPT,
    "api_type": "llamacpp",
    "api_server": "http://127.0.0.1:8080",
    "temperature": 1,
    "top_p": 0.95,
    "min_p": 0.01,
    "dry_allowed_length": 2,
    "dry_base": 1.75,
    "dry_sequence_breakers": BREAKERS,
    "mirostat_tau": 5,
    "adaptive_target": -0.01,
    "adaptive_decay": 0.9,
    "samplers": [
        "penalties",
        "dry",
        "top_n_sigma",
        "top_k",
        "typ_p",
        "tfs_z",
        "typical_p",
        "xtc",
        "top_p",
        "adaptive_p",
        "min_p",
        "temperature",
    ],
    **alike("n_predict max_tokens max_new_tokens num_predict", 16),
    **alike("stop stopping_strings", ["\nUser:", "."]),
    **alike("repeat_penalty repetition_penalty rep_pen", 1.1),
    **alike("truncation_length num_ctx", 8192),
    **alike("seed sampler_seed", 3),
    **alike("mirostat_eta xtc_threshold", 0.1),
    **alike("typical_p typical tfs n smoothing_curve guidance_scale rep_pen_slope", 1),
    **alike("top_k top_a top_n_sigma nsigma min_keep min_tokens skew smoothing_factor", 0),
    **alike("repeat_last_n rep_pen_range repetition_penalty_range max_tokens_second", 0),
    **alike("frequency_penalty presence_penalty dry_multiplier dry_penalty_last_n", 0),
    **alike("mirostat mirostat_mode xtc_probability", 0),
    **alike("ignore_eos ban_eos_token", False),
    **alike("add_bos_token skip_special_tokens include_reasoning cache_prompt", True),
    **alike("grammar custom_token_bans negative_prompt", ""),
    **alike("banned_strings logit_bias", []),
}


def swipes(server, **fields):
    """The replies to a streamed request, by their index."""
    texts = {}
    for event in server.stream("/completion", TAVERN | fields):
        assert not {"error", "message", "detail"} & set(event)
        texts[event["index"]] = texts.get(event["index"], "") + event["content"]
    return texts


def test_sillytavern_connects(server):
    model = server.get("/v1/models")["data"][0]["id"]
    props = server.get(f"/props?model={model}")
    assert "<|im_start|>" in props["chat_template"]
    assert props["default_generation_settings"]["n_ctx"] == 512
    assert server.post("/tokenize", {"model": model, "content": "qz"})["tokens"] == list(b"qz")


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"dry_sequence_breakers": json.dumps(BREAKERS), "dry_multiplier": 0.8},
        {"logprobs": 10, "n_probs": 10},
        {"dynamic_temperature": True, "dynatemp_low": 0, "dynatemp_high": 2, "dynatemp_range": 1},
        {"top_k": -1, "model": "another"},
        alike("mirostat mirostat_mode", 2),
    ],
)
def test_sillytavern_settings(server, fields):
    assert swipes(server, **fields) == {0: SENTENCE[:-1]}
    assert server.post("/completion", TAVERN | fields)["content"] == SENTENCE[:-1]


def test_sillytavern_swipes(server):
    assert swipes(server, n=2) == dict.fromkeys([0, 1], SENTENCE[:-1])


def test_sillytavern_bans(server):
    [word] = server.post("/tokenize", {"content": " ran"})["tokens"]
    by_token = {"logit_bias": [[ord("q"), -1.5], [word, False]], "custom_token_bans": str(word)}
    for fields in ({"banned_strings": ["Ran on"]}, by_token):
        text = swipes(server, **fields)[0]
        assert text.startswith("the dog")
        assert "ran on" not in text


def test_sillytavern_grammars(server):
    assert swipes(server, **alike("grammar grammar_string", 'root ::= "yes"')) == {0: "yes"}
    assert swipes(server, json_schema={"const": "no"}, reasoning_tokens="none") == {0: '"no"'}


# ---- mikupad

MIKUPAD = {
    "prompt": PROMPT,
    "temperature": 0.7,
    "repeat_penalty": 1.1,
    "repeat_last_n": 256,
    "top_k": 40,
    "top_p": 0.95,
    "min_p": 0,
    "typical_p": 1,
    "tfs_z": 1,
    "seed": 3,
    "n_predict": 12,
    "n_probs": 10,
    "cache_prompt": True,
}


@pytest.mark.parametrize("after_sampling", [True, False])
def test_mikupad_gets_no_probabilities_of_rewound_tokens(server, after_sampling):
    request = MIKUPAD | {"post_sampling_probs": after_sampling}
    assert server.post("/completion", request)["content"].startswith(SENTENCE)
    request["banned_tokens"] = ["ran on the"]
    reply = server.post("/completion", request)
    entries = reply["completion_probabilities"]
    assert "".join(entry["token"] for entry in entries) == reply["content"]
    assert reply["content"].startswith("the dog")
    assert "ran on the" not in reply["content"]
    listed, figure = ("top_probs", "prob") if after_sampling else ("top_logprobs", "logprob")
    assert all({"token", figure} <= set(entry[listed][0]) for entry in entries)

    # It takes each event for one token, and reads only the event's first entry.
    events = [event for event in server.stream("/completion", request) if event["content"]]
    tokens = [entry["token"] for entry in entries]
    assert [event["content"] for event in events] == tokens
    assert [event["completion_probabilities"][0]["token"] for event in events] == tokens


def test_mikupad_shows_a_text_as_tokens(server):
    tokens = server.post("/tokenize", {"content": SENTENCE})["tokens"]
    pieces = [server.post("/detokenize", {"tokens": [token]})["content"] for token in tokens]
    assert pieces == ["the", " dog", " ran", " on", " the", " mat", "."]


# ---- Open WebUI

WEBUI = {
    "model": "any",
    "messages": [
        {"role": "system", "content": "on the mat"},
        {"role": "user", "content": "the cat"},
        {"role": "assistant", "content": "sat"},
        {"role": "user", "content": [{"type": "text", "text": "and the dog"}]},
    ],
    "temperature": 0.8,
    "frequency_penalty": 0.0,
    "max_tokens": 16,
    "seed": 3,
    "stop": ["."],
    "logit_bias": {str(ord("q")): -100},
    "reasoning_effort": "medium",
    # Its settings for Ollama go to every back end.
    "num_ctx": 2048,
    "use_mmap": True,
    "keep_alive": "5m",
}


def test_open_webui_chats_with_custom_parameters(server):
    def chat(**custom):
        request = WEBUI | {"stream_options": {"include_usage": True}} | custom
        events = list(server.stream("/v1/chat/completions", request))
        # It shows the two as one table.
        assert {"completion_tokens", "predicted_per_second"} <= set(
            events[-1]["usage"] | events[-1]["timings"]
        )
        return "".join(c["delta"].get("content") or "" for e in events for c in e["choices"])

    assert chat() == SENTENCE[:-1]
    assert chat(script='("the cat." : 999)') == "the cat"
    banned = chat(banned_strings=["ran on"])
    assert banned.startswith("the dog")
    assert "ran on" not in banned


def test_open_webui_asks_for_a_title(server):
    request = {"model": "any", "messages": WEBUI["messages"][:2], "max_completion_tokens": 7}
    reply = server.post("/v1/chat/completions", request | {"stream": False})
    assert reply["choices"][0]["message"]["content"] == SENTENCE
