"""--preset: the format, how it meets flags and requests, and the presets that ship."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from outcomes import assert_refused, result
from serving import serve
from test_tools import ASKED, TEMPLATE, TOOLS

HERE = Path(__file__).parent
SHIPPED = HERE.parents[1] / "presets"
FIRST_RELEASE = HERE.parent / "lock" / "presets" / "0.1.json"
REASONER = HERE / "templates" / "reasoner.jinja"
HI = [{"role": "user", "content": "hi"}]


def forcing(phrase):
    return f"({json.dumps(phrase)} : 999)"


@pytest.fixture
def saved(saved):
    return lambda fields: saved("preset.json", fields)


@pytest.fixture
def run(reins, tiny, saved):
    def call(fields, *flags, **keywords):
        path = fields if isinstance(fields, Path) else saved(fields)
        return reins(
            "run", "-m", tiny("llama"), "-t", 1, "--json", "--preset", path, *flags, **keywords
        )

    return call


@pytest.fixture
def explain(reins, tiny):
    def call(path, text, *flags):
        done = reins(
            "explain", "-m", tiny("llama"), "--json", "--preset", path, "--text", text, *flags
        )
        assert done.returncode == 0, done.stderr
        assert "warning" not in done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return call


def matches(trace):
    return [event["match"] for event in trace if "match" in event]


def prompt_of(done):
    assert done.returncode == 0, done.stderr
    return "".join(re.findall(r"^  \|(.*)\|$", done.stderr, re.MULTILINE))


# ---- The format ----


def test_a_preset_of_the_first_release_means_what_it_did(run, explain):
    path = FIRST_RELEASE
    trace = explain(path, "azzzz zzzz jjjj vvvv www q.", "-n", -1)
    assert matches(trace) == ["zzzz", "jjjj", "vvvv", "www"]
    assert trace[-3]["params"] == {"temp": 0.75, "top_k": 31, "min_p": 0.2}
    assert trace[-2] == {"event": "phase", "pos": trace[-1]["pos"], "phase": 2, "line": 3}
    changes = {
        (a["by"], a["id"] if a["id"] in (70, 71, 72) else a["text"]): a for a in trace[-1]["adjust"]
    }
    assert {key: change["delta"] for key, change in changes.items()} == {
        ("logit_bias", 70): None,
        ("logit_bias", 71): 1.5,
        ("logit_bias", 72): None,
        ("logit_bias", "x"): -2,
        ("script", "k"): 3,
        ("penalties", "."): 0,
    }
    assert changes["penalties", "."]["divisor"] == 1.25
    assert explain(path, "a!")[1]["finish"] == "stop"

    done = run(path, "--verbose-prompt", "--chat-template-file", REASONER)
    assert re.search(r"system\\nRhyme\..*user\\nGo\..*<think></think>\\n$", prompt_of(done))
    assert (result(done)["seed"], len(result(done)["tokens"])) == (7, 5)
    assert "warning" not in done.stderr


def test_a_preset_means_the_same_however_it_was_saved(explain, saved):
    text = FIRST_RELEASE.read_text()
    clean = explain(saved(text), "q. zzzz")
    assert explain(saved("\ufeff\n " + text.replace("\n", " \r\n\r\n")), "q. zzzz") == clean
    fields = json.loads(text)
    fields["script"] = "\r\n".join(fields["script"])
    assert explain(saved(fields), "q. zzzz") == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ": it is empty"),
        ("[]", ": the JSON must be an object"),
        ('{\n"temp": 1,\n}', ": not valid JSON, at line 3, column 1"),
        ("{}".encode("utf-16"), ":1: byte 0xFF is not UTF-8"),
        ('{"a:": {"top_p": 1},\n "top_p": 2}', ":2:2: error: top_p must be a number from 0 to 1"),
        ('{\n"temperature": "hot"}', ":2:1: error: temperature: temp must be a number"),
        ('{"description": 1}', ":1:2: error: description must be a string"),
        ('{"script": ["a", 1]}', ":1:2: error: script: entry 2 is not a string"),
        ('{"script": [\n"a",\n "(tmep ~ 1)"]}', ":3:4: error: script, line 2: unknown setting"),
        (
            '{"script": "\\ud83d\\ude42\\n(\\"é\\" : tmep ~ 1)"}',
            ":1:36: error: script, line 2: unknown",
        ),
        ('{"banned_regex": ["("]}', ':1:2: error: banned_regex: the pattern "(" is invalid'),
        ('{"logit_bias": {"99999": 1}}', ":1:2: error: logit_bias: there is no token 99999"),
        ('{"logit_bias": [[1]]}', ":1:2: error: logit_bias: an entry must be"),
        ('{"grammar": "root ::= x"}', ":1:2: error: grammar, line 1, column 10: "),
        ('{"allowlist_unicode_rule": ["elvish"]}', ":1:2: error: allowlist_unicode_rule"),
        ('{"seqrep_min_length": 1, "seqrep_tolerance": 2}', ":1:2: error: seqrep_min_length is 1"),
        (
            '{"banned_string_file": "list.txt"}',
            ":1:2: error: banned_string_file: a request can't name a file",
        ),
        ('{"trace": "trace.jsonl"}', ":1:2: error: trace: a preset can't name a file"),
    ],
)
@pytest.mark.parametrize("command", [("run", "-p", "hi"), ("check",), ("serve", "--port", 0)])
def test_an_error_names_the_file_the_field_and_the_line(reins, tiny, saved, command, text, message):
    path = saved(text)
    done = reins(*command, "-m", tiny("llama"), "--preset", path)
    assert done.returncode == 2
    assert f"{path}{message}" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('{"banned_regex": "\\s"}', "double each backslash"),
        ("// mine\n{}", "JSON has no comments"),
        ("```json\n{}\n```", "Markdown fence"),
        ('{"temp": 1,}', "comma after the last field"),
        ('{"banned_strings": ["a",]}', "comma after the last entry"),
        ('{"script": "a\nb"}', "array of lines"),
    ],
)
def test_a_slip_in_the_json_gets_advice(reins, saved, text, advice):
    assert_refused(reins("check", "--preset", saved(text)), advice)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"messages": [{"content": "hi"}]}, "messages[0] must be an object with a role"),
        ({"messages": "hi"}, "messages must be an array"),
        ({"prompt": ["a", "b"]}, "prompt holds 2 prompts"),
        ({"prompt": 1}, "prompt must be a string"),
        ({"response_format": {"type": "xml"}, "messages": HI}, "response_format.type must be"),
    ],
)
def test_so_does_an_error_in_what_it_asks(run, fields, message):
    assert_refused(run(fields), f"preset.json:2:2: error: {message}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"top_kk": 1}', 'the unknown field "top_kk" is ignored; did you mean "top_k"?'),
        ('{"colour": 1}', 'the unknown field "colour" is ignored\n'),
        ('{"ctx_size": 1}', "no field of a request, but the flag --ctx-size"),
        ('{"preset": "other.json"}', "no field of a request, but the flag --preset"),
        ('{"temp": 1, "temp": 2}', "temp is given more than once"),
        ('{"temp": 1, "temperature": 2}', "temp is ignored: temperature sets the same option"),
        ('{"n": 2}', "n is ignored"),
        ('{"script": "twist.txt"}', "for a file, use --script"),
        ('{"script": ["a", "(nsigma ~ -1)"]}', "script, line 2: this delta has no effect"),
        ('{"logit_bias": {"a": 1}}', "logit_bias is checked only with -m"),
    ],
)
def test_nothing_is_skipped_in_silence(reins, saved, text, message):
    path = saved(text)
    done = reins("check", "--preset", path)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.match(rf"{re.escape(str(path))}:1:\d+: warning: ", done.stdout)
    assert message in done.stdout


def test_spellings_that_agree_are_no_mistake(reins, saved):
    done = reins(
        "check",
        "--preset",
        saved({"n_predict": 5, "max_tokens": 5.0, "stop": [], "stopping_strings": ["a"]}),
    )
    assert (done.stdout, "no mistakes found" in done.stderr) == ("", True)


def test_slips_on_the_command_line(reins, run, saved):
    path = saved({"prompt": "hi"})
    assert_refused(run(path, *["--preset", path] * 16), "at most 16 presets")
    assert_refused(run(path, "--trace", path), "would overwrite")
    assert_refused(run(path.parent / "absent.json"), "can't open")
    assert_refused(reins("check", path), "give a preset with --preset")


# ---- Under the flags ----


def test_flags_win_wherever_they_stand(reins, tiny, saved):
    preset = ["--preset", saved({"prompt": "hi", "seed": 3, "n_predict": 4})]
    for flags in ([*preset, "-n", 2], ["-n", 2, *preset]):
        out = result(reins("run", "-m", tiny("llama"), "--json", *flags))
        assert (out["seed"], len(out["tokens"])) == (3, 2)


def test_bans_add_up_and_other_lists_are_replaced(explain, saved):
    path = saved({"banned_strings": ["aaaa"], "stop": ["x"], "inherit_bans": False})
    trace = explain(path, "aaaa bbbb x y", "--ban", "bbbb", "--stop", "y")
    assert matches(trace) == ["aaaa", "bbbb"]
    assert [event["text"] for event in trace if "finish" in event] == ["y"]


def test_a_flag_also_wins_over_another_name_for_the_same_matter(run, tmp_path):
    script = tmp_path / "script.txt"
    script.write_text(forcing("zz"))
    base = {"messages": HI, "max_tokens": 2}
    assert result(run(base | {"script": "("}, "--script", script))["text"] == "zz"
    for constraint in ({"json_schema": {"const": 1}}, {"response_format": {"type": "json_object"}}):
        assert result(run(base | constraint, "--grammar", 'root ::= "qq"'))["text"] == "qq"
    thinking = base | {"chat_template_kwargs": {"enable_thinking": True}, "reasoning_budget": 9}
    flags = ["--chat-template-file", REASONER, "--verbose-prompt"]
    assert prompt_of(run(thinking, *flags)).endswith("<think>\\n")
    assert prompt_of(run(thinking, *flags, "-rea", "off")).endswith("<think></think>\\n")


def test_a_preset_wins_over_the_models_own_settings(reins, tiny, saved):
    flags = ["--preset", saved({"temp": 0.5, "script": "(temp ~ 1)"}), "--text", "a", "--json"]
    done = reins("explain", "-m", tiny("sampling"), *flags)
    assert json.loads(done.stdout.splitlines()[0])["params"] == {"temp": 1.5}


# ---- Its prompt ----


def test_a_given_prompt_replaces_all_but_the_system_message(run):
    fields = {"messages": [{"role": "system", "content": "old"}, *HI], "max_tokens": 1}

    def said(*flags, **keywords):
        return re.findall(
            r"\\n(\w+)<", prompt_of(run(fields, "--verbose-prompt", *flags, **keywords))
        )

    assert said() == ["old", "hi"]
    assert said("-p", "mine") == said(stdin="mine\n") == ["old", "mine"]
    assert said("-sys", "new") == ["new", "hi"]
    raw = {"prompt": "hi", "max_tokens": 1}
    assert prompt_of(run(raw, "--verbose-prompt")) == "hi"
    assert "user\\nmine" in prompt_of(run(raw, "--verbose-prompt", "-p", "mine"))
    assert_refused(run({}), "no prompt")


def test_a_here_document(program, tiny, run, saved):
    fields = {"prompt": "hi", "seed": 1, "n_predict": 8}
    expected = result(run(fields))["text"]
    line = '"$0" run -m "$1" --preset /dev/stdin'
    # A shell makes the document a pipe or a file.
    for rest in (f" <<'END'\n{json.dumps(fields)}\nEND", ' <"$2"'):
        command = ["sh", "-c", line + rest, program, tiny("llama"), saved(fields)]
        assert (
            subprocess.run(command, capture_output=True, text=True, check=True).stdout == expected
        )


def test_a_silent_pipe_is_pointed_out(program, tiny, saved):
    command = [
        program,
        "run",
        "-m",
        tiny("llama"),
        "--preset",
        saved({"prompt": "a", "n_predict": 1}),
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert b"add </dev/null" in child.stderr.readline()
        child.communicate(timeout=60)
    assert child.returncode == 0


# ---- Beside the server ----

COMMON = {"seed": 5, "max_tokens": 24, "model": "any", "stream": False, "trace": False}
PREFILLED = [*HI, {"role": "assistant", "content": "the cat"}]
REQUESTS = [
    {
        "prompt": "the cat",
        "temperature": 1.3,
        "banned_strings": ["the cat"],
        "logit_bias": {" dog": 4},
    },
    {"prompt": "hi", "script": forcing("<think>a</think><|im_start|>b"), "reasoning": "off"},
    {"prompt": [70, 71, "the"], "grammar": "root ::= [a-f]+", "n_probs": 3},
    {"prompt": "qz " * 200, "dry_multiplier": 0.8},
    {
        "prompt": "hi",
        "allowlist_unicode_rule": [["0x61..0x62"], ["0x78..0x79"]],
        "allowlist_keyword": ["a"],
    },
    {"messages": HI, "script": forcing("<think> a </think>\n\nb")},
    {"messages": HI, "script": forcing("<think>a</think>b"), "reasoning_format": "none"},
    {"messages": HI, "reasoning": "off", "reasoning_budget": 9},
    {"messages": PREFILLED, "stop": ["."]},
    {"messages": [{"role": "user", "content": [{"type": "text", "text": "hi"}]}], "logprobs": True},
    {
        "messages": HI,
        "response_format": {"type": "json_schema", "json_schema": {"schema": {"enum": ["a", "b"]}}},
    },
]


def text_from(server, body):
    if "prompt" in body:
        return server.post("/completion", body)["content"]
    return server.post("/v1/chat/completions", body)["choices"][0]["message"]["content"]


@pytest.fixture(scope="module")
def server(program, tiny):
    with serve(program, "-m", tiny("llama"), "-t", 1) as started:
        yield started


@pytest.mark.parametrize("fields", REQUESTS)
def test_run_writes_what_the_server_does(reins, tiny, server, saved, fields):
    done = reins("run", "-m", tiny("llama"), "-t", 1, "--preset", saved(COMMON | fields))
    assert done.stdout == text_from(server, COMMON | fields) != ""
    assert "warning" not in done.stderr


@pytest.mark.parametrize(
    "asked",
    [{"prompt": "Once upon"}, {"messages": [{"role": "user", "content": "Tell a fairy tale."}]}],
)
def test_also_on_a_real_model_and_with_the_preset_as_its_defaults(
    reins, program, chat_model, saved, asked
):
    path = SHIPPED / "no-stock-phrases.json"
    request = COMMON | asked | {"seed": 1}
    done = reins(
        "run", "-m", chat_model, "--json", "--preset", saved(json.loads(path.read_text()) | request)
    )
    assert result(done)["stats"]["rewinds"] > 0 or "prompt" in asked
    with serve(program, "-m", chat_model, "-c", 512, "--preset", path) as server:
        assert text_from(server, request) == result(done)["text"]


def test_tool_calls_are_printed(reins, real_model, saved):
    named = {"type": "function", "function": {"name": "tides"}}
    path = saved({"messages": ASKED, "tools": TOOLS, "tool_choice": named, "temperature": 0})
    command = ["run", "-m", real_model, "--chat-template", TEMPLATE, "--preset", path]
    [call] = result(reins(*command, "--json"))["tool_calls"]
    assert json.loads(call["function"]["arguments"])["port"] in ("Brest", "Cork")
    assert json.loads(reins(*command).stdout) == call["function"]


def test_a_request_wins_over_flags_and_those_over_the_preset(program, tiny, saved):
    fields = {"script": forcing("qzqz"), "banned_strings": ["qzq"], "n_predict": 9}
    path = saved(fields | {"inherit_bans": False, "messages": HI})
    with serve(program, "-m", tiny("llama"), "--preset", path, "-n", 2) as server:
        server.logged("warning: messages is ignored: each request brings its own")
        body = {"prompt": "hi", "seed": 1}
        assert text_from(server, body | {"inherit_bans": False}) == "qz"
        assert text_from(server, body | {"inherit_bans": False, "n_predict": 4}) == "qzqz"
        assert "qzq" not in text_from(server, body | {"n_predict": 4})


# ---- Those that ship ----


@pytest.mark.parametrize("path", sorted(SHIPPED.iterdir()), ids=lambda path: path.stem)
def test_each_is_described_and_free_of_mistakes(reins, path):
    assert json.loads(path.read_text())["description"]
    done = reins("check", "--preset", path)
    assert (done.returncode, done.stdout) == (0, "")


def test_think_briefly(run, explain, tiny):
    path = SHIPPED / "think-briefly.json"
    flags = ["-p", "hi", "--chat-template-file", REASONER, "-rea", "on", "--seed", 1, "-n", 480]
    newline = explain(path, "\\n")[0]["id"]
    brief = result(run(path, *flags, "-l", f"{newline}+6"))
    assert brief["reasoning"].count("\n\n") == 3
    assert brief["reasoning"].endswith("\n\nI have what I need.\n")
    endless = result(run(path, *flags, "-l", f"{newline}-inf"))
    assert endless["reasoning"].endswith(" That will have to do.\n")
    assert brief["text"] != "" != endless["text"]

    def doubts(text):
        return [change["delta"] for change in explain(path, text)[-1]["adjust"]]

    assert set(doubts("<think>a\\n\\nb")) == set(doubts("<think>a\\n\\nb\\n\\nc")) == {-5}
    assert doubts("<think>a") == doubts("<think>a\\n\\nb</think>\\n\\n\\n\\nc") == []
    assert doubts("a\\n\\nb\\n\\nc\\n\\n") == []


@pytest.mark.parametrize(
    ("text", "temp"),
    [
        ("Say", 0.8),
        ('Say "hi', 1.1),
        ('Say "hi" in', 0.8),
        ("Use `ls", 0.2),
        ("```c\\nint", 0.2),
        ('```\\nputs("a', 0.5),
        ("```\\nx\\n```\\nSo", 0.8),
    ],
)
def test_code_and_dialogue(explain, text, temp):
    params = explain(SHIPPED / "code-and-dialogue.json", text)[-1]["params"]
    assert params.get("temp", 0.8) == pytest.approx(temp)


def test_no_stock_phrases(reins, chat_model, explain):
    path = SHIPPED / "no-stock-phrases.json"
    text = "Sure! It is not just a map, but a Tapestry. She couldn’t help but look. Surely, delves."
    assert matches(explain(path, text)) == [
        "Sure!",
        "not just a map, but",
        "Tapestry",
        "couldn’t help but",
    ]
    command = ["run", "-m", chat_model, "-p", "Tell a fairy tale.", "-n", 16, "--temp", 0, "-s", 1]
    phrases = json.loads(path.read_text())["banned_strings"]

    def stock(*flags):
        text = result(reins(*command, "--json", *flags))["text"].lower()
        return [phrase for phrase in phrases if phrase in text]

    assert stock() != []
    assert stock("--preset", path) == []


def test_no_loops(explain):
    line = "we ran down the long road to find a lost bone. "
    assert matches(explain(SHIPPED / "no-loops.json", line * 2))
    assert not matches(explain(SHIPPED / "no-loops.json", "`" + line * 2))
