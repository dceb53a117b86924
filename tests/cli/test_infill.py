"""Filling in the middle: /infill, and `suffix` on /v1/completions."""

import pytest
from serving import serve, serve_both, serve_scripted

CODE = {"input_prefix": "the cat <|im_end|>", "input_suffix": "the dog", "prompt": " sat"}
GREEDY = {"n_predict": 8, "temperature": 0}
FILES = [{"filename": "a.c", "text": "int a;"}, {"text": "int b;"}]


@pytest.fixture(scope="module")
def server(program, tiny):
    with serve(program, "-m", tiny("infill_with_files"), "-c", 512, "-t", 1) as running:
        yield running


@pytest.mark.parametrize(
    ("model", "flags"), [("infill", []), ("infill_with_files", []), ("infill", ["--spm-infill"])]
)
def test_the_prompt_and_the_text_are_llama_servers(llama_server, program, tiny, model, flags):
    flags = ["-m", tiny(model), "-c", 512, "-np", 1, "-b", 64, "-t", 1, *flags]
    long = {"input_prefix": "0123456789" * 9, "input_suffix": "9876543210" * 9}
    with serve_both(llama_server, program, *flags) as servers:
        for body in (CODE, CODE | {"input_extra": FILES}, CODE | long):
            theirs, ours = (each.post("/infill", body | GREEDY) for each in servers)
            assert (ours["prompt"], ours["content"]) == (theirs["prompt"], theirs["content"])
            assert ours["tokens_evaluated"] == theirs["tokens_evaluated"]
        assert ours["truncated"]


def test_whatever_is_sent_leaves_room_for_the_reply(server):
    body = dict.fromkeys(["input_prefix", "input_suffix"], "q" * 5000)
    reply = server.post("/infill", body | GREEDY | {"input_extra": [{"text": "z" * 5000}]})
    assert (reply["tokens_predicted"], reply["truncated"]) == (8, True)


def test_a_suffix_is_the_bare_pattern_and_is_never_cropped(server):
    pattern = "<|fim_prefix|>the cat<|fim_suffix|>the dog<|fim_middle|>"
    filled = server.post("/v1/completions", {"prompt": "the cat", "suffix": "the dog"} | GREEDY)
    direct = server.post("/completion", {"prompt": pattern} | GREEDY)
    assert filled["choices"][0]["text"] == direct["content"]
    assert filled["usage"]["prompt_tokens"] == direct["tokens_evaluated"]
    assert "exceeds" in server.refusal("/v1/completions", {"prompt": "a", "suffix": "q" * 600})


def test_a_ban_does_not_go_on_from_the_suffix(server):
    free = server.post("/infill", CODE | GREEDY)["content"]
    across = server.post("/infill", CODE | GREEDY | {"banned_strings": ["dog" + free[:2]]})
    within = server.post("/infill", CODE | GREEDY | {"banned_strings": [free[:3]]})
    assert across["content"] == free != within["content"]


def test_what_llama_vim_sends(server):
    fields = {"samplers": ["top_k", "top_p", "infill"], "n_indent": 4, "t_max_prompt_ms": 500}
    fields |= {"t_max_predict_ms": 500, "response_fields": ["content", "timings/prompt_n"]}
    assert set(server.post("/infill", CODE | GREEDY | fields)) == {"content", "timings/prompt_n"}
    assert server.post("/infill", CODE | fields | {"n_predict": 0})["content"] == ""
    server.logged("leaving out the sampler infill")


def test_a_time_limit_waits_for_a_newline():
    body = {"prompt": "<slow>", "n_predict": 3000, "t_max_predict_ms": 1}
    with serve_scripted() as server:
        reply = server.post("/completion", body | {"rules": 'after 20 tokens: write "\\n"'})
        assert (reply["stop_type"], reply["has_new_line"]) == ("limit", True)
        assert 20 < reply["tokens_predicted"] < 3000


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"input_prefix": None}, "input_prefix"),
        ({"input_suffix": 1}, "input_suffix"),
        ({"prompt": 123}, "prompt"),
        ({"input_extra": {}}, "input_extra"),
        ({"input_extra": [{"filename": "a"}]}, "input_extra"),
        ({"input_extra": [{"filename": 1, "text": "a"}]}, "input_extra"),
    ],
)
def test_a_mistake_is_named(server, fields, name):
    assert server.refusal("/infill", CODE | fields).startswith(name)


def test_a_model_without_the_tokens(program, tiny):
    with serve(program, "-m", tiny("llama")) as server:
        assert "fill-in-the-middle" in server.refusal("/infill", CODE, 501)
        assert "fill-in-the-middle" in server.refusal(
            "/v1/completions", {"prompt": "a", "suffix": "b"}
        )
