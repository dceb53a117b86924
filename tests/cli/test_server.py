"""The routes of `reins serve`, and what a request's fields do."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import events_of, serve

SENTENCE = "the cat sat on the mat."
PLAIN = {"prompt": "the", "n_predict": 24, "seed": 1}


def forcing(text):
    """Fields with which the model writes this text and then ends, unless a control objects."""
    grammar = f"root ::= {json.dumps(text)}"
    return {
        "prompt": "a",
        "seed": 1,
        "n_predict": 64,
        "grammar": grammar,
        "reasoning_tokens": "none",
    }


@pytest.fixture(scope="module")
def server(program, tiny):
    with serve(program, "-m", tiny("llama"), "-c", 512, "-t", 1, "-a", "tiny,small") as running:
        yield running


def complete(server, **fields):
    return server.post("/completion", PLAIN | fields)


def text_of(server, **fields):
    return complete(server, **fields)["content"]


def test_the_server_writes_what_run_writes(server, reins, tiny):
    flags = ["--seed", 1, "-n", 24, "--ban", "a", "--dry-multiplier", 1, "--json"]
    ran = json.loads(reins("run", "-m", tiny("llama"), "--raw", "-p", "the", *flags).stdout)
    reply = complete(server, banned_strings=["a"], dry_multiplier=1, return_tokens=True)
    assert (reply["content"], reply["tokens"]) == (ran["text"], ran["tokens"])
    assert reply["timings"]["rewind_n"] == ran["stats"]["rewinds"] > 0


@pytest.mark.parametrize("fields", [{}, {"banned_strings": ["e", "at"]}, {"stop": ["t "]}])
def test_a_stream_adds_up_to_the_reply(server, fields):
    request = PLAIN | fields | {"n_probs": 3, "return_tokens": True}
    whole = server.post("/completion", request)
    *pieces, last = server.stream("/completion", request)
    assert "".join(piece["content"] for piece in pieces) == whole["content"] != ""
    assert [token for piece in pieces for token in piece["tokens"]] == whole["tokens"]
    entries = [entry for piece in pieces for entry in piece.get("completion_probabilities", [])]
    assert [e["id"] for e in entries] == [e["id"] for e in whole["completion_probabilities"]]
    assert "".join(entry["token"] for entry in entries) == whole["content"]
    assert last["stop"] and last["stop_type"] == whole["stop_type"]


def test_probabilities_spell_the_text_across_characters_and_a_stop(server):
    reply = server.post("/completion", forcing("a歪b cat") | {"n_probs": 1, "stop": "at"})
    assert (reply["content"], reply["stop_type"], reply["stopping_word"]) == (
        "a歪b c",
        "word",
        "at",
    )
    entries = reply["completion_probabilities"]
    assert [entry["token"] for entry in entries[:4]] == ["a", "", "", "歪"]
    assert bytes(byte for entry in entries[1:4] for byte in entry["bytes"]) == "歪".encode()
    assert "".join(entry["token"] for entry in entries) == reply["content"]


def test_the_endings(server):
    assert server.post("/completion", forcing("cat"))["stop_type"] == "eos"
    assert complete(server)["stop_type"] == "limit"
    assert complete(server, n_predict=0)["content"] == ""
    full = complete(server, n_predict=-1)
    assert (full["stop_type"], full["truncated"], full["tokens_predicted"]) == ("limit", True, 511)
    stuck = forcing("cat") | {"banned_strings": ["cat"]}
    assert server.post("/completion", stuck)["stop_type"] == "dead_end"
    assert server.post("/v1/completions", stuck)["choices"][0]["finish_reason"] == "dead_end"


def test_a_script_in_a_request_works_like_the_file_and_leaves_nothing(
    server, reins, tiny, tmp_path
):
    lines = ['("dog" : 999)', "(-1: temp ~ 0.3)"]
    (tmp_path / "s.txt").write_text("\n".join(lines))
    flags = ["--raw", "-p", "the", "-n", 24, "--seed", 1, "--script", tmp_path / "s.txt"]
    from_file = reins("run", "-m", tiny("llama"), *flags)
    before = text_of(server)
    assert from_file.returncode == 0 and from_file.stdout != before
    assert text_of(server, script=lines) == from_file.stdout
    assert text_of(server, expiring_logit_bias="\ufeff" + "\r\n".join(lines)) == from_file.stdout
    assert text_of(server) == before


def test_a_slip_in_a_script_has_its_place(server):
    message = server.refusal("/completion", PLAIN | {"script": ["# one", "(-1: tmep ~ 0.4)"]})
    assert message.startswith("script:2:6: ") and "`temp`" in message


@pytest.mark.parametrize("name", ["banned_tokens", "banned_strings"])
@pytest.mark.parametrize("value", ['["cat"]', "cat", ["cat"], [["cat", 0.5]], ["", "CAT"]])
def test_a_list_inside_a_string_is_no_ban_on_each_letter(server, name, value):
    assert server.post("/completion", forcing("a act") | {name: value})["content"] == "a act"
    assert server.post("/completion", forcing("a cat") | {name: value})["stop_type"] == "dead_end"


@pytest.mark.parametrize(
    ("value", "meant"),
    [
        (["a", "\n"], ["a", "\n"]),
        ('["a","\\n"]', ["a", "\n"]),
        ([], None),
        ("", None),
        ("[]", None),
    ],
)
def test_breakers_in_every_form(server, value, meant):
    settings = complete(server, dry_sequence_breakers=value)["generation_settings"]
    assert settings["dry_sequence_breakers"] == (meant or ["\n", ":", '"', "*"])


@pytest.mark.parametrize(
    "bias",
    [[[113, 99]], {"113": 99}, [["q", 99]], {"q": 99.5}, ["113+99"], [[113, 99], [97, False]]],
)
def test_biases_in_every_form(server, bias):
    assert text_of(server, logit_bias=bias, n_predict=3) == "qqq"


def test_every_option_is_a_field(server):
    settings = server.get("/props")["default_generation_settings"]["params"]
    assert len(settings) > 50
    assert text_of(server, **(settings | PLAIN)) == text_of(server)
    assert not [
        line
        for line in server.log
        if "unknown" in line and set(re.findall(r"\w+", line)) & set(settings)
    ]


def test_llama_servers_spelling_wins(server):
    reply = complete(server, max_tokens=5, n_predict=3, max_new_tokens=7, temp=0.1, temperature=0.2)
    assert (reply["tokens_predicted"], reply["generation_settings"]["temperature"]) == (3, 0.2)


def test_the_seed_that_was_drawn_repeats_the_text(server):
    first = complete(server, seed=4294967295)
    assert text_of(server, seed=first["generation_settings"]["seed"]) == first["content"]
    assert text_of(server, seed=-(2**63)) == text_of(server, seed=-(2**63))


def test_allowlist_stages(server):
    fields = {
        "allowlist_unicode_rule": [["0x61..0x61"], ["0x62..0x62"]],
        "allowlist_keyword": ["aaa"],
    }
    assert text_of(server, **fields, n_predict=6, top_k=0, min_p=0) == "aaabbb"
    assert "allowlist_keyword" in server.refusal(
        "/completion", PLAIN | fields | {"allowlist_keyword": []}
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("temperature", "hot"),
        ("top_p", 7),
        ("top_k", 1.5),
        ("rep_pen", [1]),
        ("ignore_eos", "maybe"),
        ("stop", [1]),
        ("stop", {"a": 1}),
        ("samplers", ["top_q"]),
        ("logit_bias", [[99999, 1]]),
        ("logit_bias", [[1]]),
        ("logit_bias", {"1": "up"}),
        ("banned_tokens", "[cat]"),
        ("banned_strings", ["a" * 5000]),
        ("banned_regex", ["("]),
        ("grammar", "root ::= ("),
        ("grammar", 5),
        ("json_schema", {"type": "nothing"}),
        ("spec_type", "draft"),
        ("banned_string_file", "words.txt"),
        ("grammar_file", "a.gbnf"),
        ("prompt", 5),
        ("prompt", [99999]),
        ("prompt", []),
        ("prompt", None),
        ("stream", "yes"),
        ("n", 0),
        ("response_fields", "content"),
    ],
)
def test_a_bad_value_is_a_400_that_names_its_field(server, name, value):
    assert name in server.refusal("/completion", PLAIN | {name: value})


def test_unknown_fields_are_named_once(server):
    for _ in range(2):
        assert text_of(server, **{"fr\nob": 1, "threads": 9}) == text_of(server)
    assert [line for line in server.log if "unknown" in line and "ob" in line] == [
        r"reins: ignoring unknown fields: fr\nob, threads"
    ]


def test_prompts_in_every_form(server):
    ids = server.post("/tokenize", {"content": "the cat"})["tokens"]
    expected = text_of(server, prompt="the cat")
    for prompt in (ids, ["the", *ids[1:]], ["the cat"], [ids], {"prompt_string": "the cat"}):
        assert text_of(server, prompt=prompt) == expected
    replies = complete(server, prompt=["the cat", "dog"], n=2)
    assert [(each["index"], each["prompt"]) for each in replies] == list(
        enumerate(["the cat", "the cat", "dog", "dog"])
    )
    assert replies[0]["content"] == expected != replies[1]["content"]
    assert replies[1]["content"] == text_of(server, prompt="the cat", seed=2)


def test_response_fields(server):
    reply = complete(
        server, response_fields=["content", "generation_settings/n_predict", "no/such"]
    )
    assert reply == {"content": text_of(server), "generation_settings/n_predict": 24}


def test_a_pinned_slot(server):
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda _: complete(server, id_slot=2), range(3))
    assert [reply["id_slot"] for reply in replies] == [2, 2, 2]
    assert server.get("/slots")[2]["next_token"][0]["n_decoded"] == 24


def test_the_trace_is_that_of_run(server, reins, tiny, tmp_path):
    flags = ["--raw", "-p", "the", "-n", 24, "--seed", 1, "--ban", "a", "--trace", tmp_path / "t"]
    assert reins("run", "-m", tiny("llama"), *flags).returncode == 0
    expected = [json.loads(line) for line in (tmp_path / "t").read_text().splitlines()]
    request = PLAIN | {"banned_strings": ["a"], "trace": True}
    assert server.post("/completion", request)["trace"] == expected
    for path in ("/completion", "/v1/completions"):
        events = [each for event in server.stream(path, request) for each in event.get("trace", [])]
        assert events == expected


def test_progress(server):
    request = PLAIN | {"prompt": "q" * 100, "return_progress": True, "cache_prompt": False}
    progress = [
        e["prompt_progress"]
        for e in server.stream("/completion", request)
        if "prompt_progress" in e
    ]
    assert (progress[-1]["processed"], progress[-1]["total"], progress[-1]["cache"]) == (
        100,
        100,
        0,
    )


def test_openai_streams_end_with_done(server):
    with server.open("/v1/completions", PLAIN | {"stream": True}) as response:
        assert response.headers["Content-Type"] == "text/event-stream"
        assert response.read().endswith(b"}\n\ndata: [DONE]\n\n")


def test_echo_and_what_completions_lack(server):
    assert (
        server.post("/v1/completions", forcing("cat") | {"echo": True})["choices"][0]["text"]
        == "acat"
    )
    assert "suffix" in server.refusal("/v1/completions", PLAIN | {"suffix": "x"})
    assert "embeddings" in server.refusal("/v1/embeddings", {"input": "a"}, 501)


def test_a_failure_on_the_way_reaches_the_client(program, tiny):
    with serve(program, "-m", tiny("nan_later"), "-t", 1) as server:
        request = forcing("cat!dog")
        assert "NaN" in server.refusal("/completion", request, 500)
        with server.open("/completion", request | {"stream": True}) as response:
            *pieces, last = events_of(response)
        assert "".join(piece["content"] for piece in pieces) == "cat!"
        assert "NaN" in last["error"]["message"]


def test_tokens(server):
    pieces = server.post("/tokenize", {"content": "<|im_end|>é", "with_pieces": True})["tokens"]
    assert [each["piece"] for each in pieces] == ["<|im_end|>", [0xC3], [0xA9]]
    ids = [each["id"] for each in pieces]
    assert server.post("/detokenize", {"tokens": ids})["content"] == "<|im_end|>é"
    assert server.post("/detokenize", {"tokens": ids[1:2]})["content"] == "\ufffd"
    plain = server.post("/tokenize", {"content": "<|im_end|>", "parse_special": False})["tokens"]
    assert len(plain) > 1
    assert "no token" in server.refusal("/detokenize", {"tokens": [-1]})


def test_check(server):
    assert server.post("/reins/check", {"script": "(-1: temp ~ 0.4)"}) == {
        "ok": True,
        "findings": [],
    }
    reply = server.post(
        "/reins/check", {"script": ["(-1: tmep ~ 1)", "", "(("], "grammar": "root ::= a"}
    )
    assert not reply["ok"]
    places = [(each["severity"], each["field"], each["line"]) for each in reply["findings"]]
    assert places == [("error", "script", 1), ("error", "script", 3), ("error", "grammar", 1)]


def test_explain_is_the_command(server, reins, tiny):
    done = reins("explain", "-m", tiny("llama"), "--text", SENTENCE, "--ban", "cat", "--json")
    reply = server.post("/reins/explain", {"text": SENTENCE, "banned_strings": ["cat"]})
    assert reply["events"] == [json.loads(line) for line in done.stdout.splitlines()]
    assert "one of" in server.refusal("/reins/explain", {})


def test_the_models_names(server):
    assert server.get("/v1/models")["data"][0]["id"] == complete(server)["model"] == "tiny"
    assert server.get("/v1/models/small")["aliases"] == ["tiny", "small"]
    assert "tiny" in server.refusal("/v1/models/large", None, 404)


def test_bans_are_compiled_once_whatever_else_changes(server):
    bans = [f"no such phrase {i}" for i in range(50000)]
    misses = 'reins_compile_cache_total{kind="bans",result="miss"}'
    before = server.metrics()[misses]
    with ThreadPoolExecutor() as pool:
        texts = set(
            pool.map(lambda i: text_of(server, banned_strings=bans, stop=f"X{i}"), range(6))
        )
    assert texts == {text_of(server)}
    assert server.metrics()[misses] == before + 1
    assert "a" not in text_of(server, banned_strings=[*bans[1:], "a"])


def test_metrics_count_what_the_reply_says(server):
    before = server.metrics()
    timings = complete(
        server, prompt="cat sat " * 9, banned_strings=["e"], temperature=0, n_predict=60
    )["timings"]
    after = server.metrics()
    for name, figure in {
        "llamacpp:tokens_predicted_total": "predicted_n",
        "llamacpp:prompt_tokens_total": "prompt_n",
        "reins_rewinds_total": "rewind_n",
        "reins_draft_tokens_total": "draft_n",
        "reins_draft_tokens_accepted_total": "draft_n_accepted",
    }.items():
        assert after[name] - before[name] == timings[figure]
    spent = after["reins_control_seconds_total"] - before["reins_control_seconds_total"]
    assert spent * 1000 == pytest.approx(timings["control_ms"], rel=1e-3)


def test_one_line_of_log_for_a_request_and_none_of_its_text(program, tiny):
    with serve(program, "-m", tiny("llama"), "-t", 1) as server:
        start = len(server.log)
        server.post(
            "/completion?q=secret", forcing("secret") | {"prompt": "secret", "stop": "secrets"}
        )
        server.refusal("/completion", b'{"prompt": secret}')
        server.refusal("/%1b[2J%0Areins:", None, 404)
    lines = sorted(re.sub(r"[\d.]+ ms", "_ ms", line) for line in server.log[start:])
    assert lines[0] == r"reins: 127.0.0.1 GET /\x1B[2J\nreins: 404, _ ms, not_found_error"
    assert re.fullmatch(r"reins: 127.0.0.1 POST /completion 200, _ ms, prompt 6 .*, stop", lines[1])
    assert lines[2:] == ["reins: 127.0.0.1 POST /completion 400, _ ms, invalid_request_error"]


@pytest.fixture(scope="module")
def opinionated(program, tiny):
    flags = ["--ban", "cat", "-l", "122-inf", "--stop", "dog", "--temp", 0.3, "-n", 5]
    flags += ["--grammar", 'root ::= "mat"', "--chat-template-kwargs", '{"a": 1, "b": 2}']
    flags += ["--chat-template", "{{ a }}{{ b }}{{ messages[0].content }}"]
    with serve(program, "-m", tiny("llama"), "-t", 1, *flags) as running:
        yield running


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("cat", {}, "dead_end"),
        ("cat", {"banned_strings": []}, "dead_end"),
        ("cat", {"banned_strings": ["sat"]}, "dead_end"),
        ("sat", {"banned_strings": ["sat"]}, "dead_end"),
        ("cat", {"inherit_bans": False}, "eos"),
        ("z", {"logit_bias": [[97, 1]]}, "dead_end"),
        ("z", {"inherit_bans": False}, "eos"),
        ("dog", {"stop": []}, "word"),
        ("dog", {"stop": ["ran"]}, "eos"),
    ],
)
def test_bans_add_and_the_rest_replace(opinionated, text, fields, expected):
    assert opinionated.post("/completion", forcing(text) | fields)["stop_type"] == expected


def test_what_is_empty_is_not_given(opinionated):
    empty = {"grammar": "", "json_schema": {}, "script": [], "temperature": None}
    reply = opinionated.post("/completion", {"prompt": "a"} | empty)
    assert (reply["content"], reply["generation_settings"]["temperature"]) == ("mat", 0.3)


def test_a_schema_replaces_the_grammar(opinionated):
    assert text_of(opinionated, json_schema={"const": 7}).strip() == "7"


def test_template_variables_add(opinionated):
    request = {"messages": [{"role": "user", "content": "x"}], "chat_template_kwargs": {"b": 3}}
    assert opinionated.post("/apply-template", request) == {"prompt": "13x"}
