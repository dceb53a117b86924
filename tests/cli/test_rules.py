"""Rules in the command line, the server and presets. tests/cases/rules.txt has the language."""

import json
from pathlib import Path

import pytest
from manual import ROOT, examples
from outcomes import assert_refused, result
from replaying import CHAT, replaying
from serving import serve

STORED = Path(__file__).parent / "stored_rules" / "version-1.rules"
HI = [{"role": "user", "content": "hi"}]


@pytest.fixture
def explain(reins, tiny):
    def call(text, *flags):
        done = reins("explain", "-m", tiny("llama"), "--json", "--text", text, *flags)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return call


@pytest.fixture(scope="module")
def model():
    with replaying() as replayer:
        yield replayer


def actions(trace):
    rewinds = [event for event in trace if event["event"] == "rewind"]
    return [
        (each["rules"][0]["line"], each.get("action", "ban"), each.get("with", each["match"]))
        for each in rewinds
        if each.get("action") != "redraw"
    ]


# ---- Files and flags ----


@pytest.mark.parametrize("ending", ["\n", "\r\n", "  \n\n"])
def test_rules_of_format_1_mean_what_they_did(explain, saved, ending):
    path = saved("a.rules", "\ufeff" + STORED.read_text().replace("\n", ending))
    lines = 2 if ending.count("\n") == 2 else 1

    def trace(text):
        return explain(text, "--rules", path, "-n", 200, "--reasoning-tokens", "[[,]]")

    for text, params in {
        "a": {},
        'a "b': {"temp": 1.1},
        "a *b": {"temp": 1.05, "min_p": 0.04},
        "a `b": {"top_k": 1},
        "a <b": {"top_p": 0.5},
        "[[": {"top_k": None, "tfs_z": 0.9},
    }.items():
        wanted = {name: value for name, value in ({"top_k": 20} | params).items() if value}
        assert trace(text)[-1]["params"] == wanted, text
    assert {each["text"] for each in trace("ha ha")[-1]["adjust"]} >= {"x", "y"}
    assert [
        ((line - 1) // lines + 1, *rest)
        for line, *rest in actions(trace("zz. A zz QX 5%—so.\nfin x"))
    ] == [
        (13, "write", "A"),
        (8, "ban", "zz"),
        (8, "ban", "QX"),
        (11, "replace", "5 per cent"),
        (10, "replace", ", "),
        (14, "write", "BC"),
        (16, "end", "D"),
    ]


def test_files_and_flags_count_in_their_order(explain, saved):
    path = saved("a.rules", "temp = 1\ntop_k = 1")
    last = explain("a", "--rule", "top_k = 2", "--rules", path, "--rule", "temp = 2")[-1]
    assert last["params"] == {"temp": 2, "top_k": 1}
    assert [(each["source"], each["line"]) for each in last["rules"]] == [
        (1, 1),
        (2, 1),
        (2, 2),
        (3, 1),
    ]


def test_a_mistake_is_reported_in_its_own_file(reins, saved):
    first = saved("a.rules", "temp = 1\nin quotes: tmep = 1")
    second = saved("b.json", {"rules": ["temp = 1", "stop"]})
    done = reins("check", first, "--rule", "end end", "--preset", second)
    assert done.returncode == 2
    assert [line.split(": error")[0] for line in done.stdout.splitlines()] == [
        f"{second}:4:4",
        "--rule:1:5",
        f"{first}:2:12",
    ]
    assert_refused(reins("run", "--rules", "in quotes: temp = 1"), "use --rule")
    assert_refused(reins("run", "--rules", second), "give a preset with --preset")


def test_the_trace_never_overwrites_rules(reins, tiny, saved):
    path = saved("a.rules", "temp = 1")
    assert_refused(
        reins("run", "-m", tiny("llama"), "-p", "a", "--rules", path, "--trace", path),
        "would overwrite",
    )


@pytest.mark.parametrize(
    ("make", "most", "message"),
    [
        (lambda count: "end\n" * count, 1000, "more than 1000 rules"),
        (
            lambda count: "after 1 word, " * (count - 1) + "at line end: end",
            16,
            "at most 16 conditions",
        ),
        (
            lambda count: (
                "".join(" " * i + "anywhere:\n" for i in range(count)) + " " * count + "end"
            ),
            16,
            "16 deep",
        ),
        (lambda count: "ban " + ", ".join(["/a/"] * count), 4000, "more than 4000 patterns"),
        (
            lambda count: "favor " + ", ".join(['"a"'] * count) + " by 1",
            4000,
            "more than 4000 favored",
        ),
        (lambda count: "temp += 0; " * count, 4000, "more than 4000 actions"),
        (lambda count: f'write "{"a" * count}"', 4096, "longer than 4096"),
        (lambda count: "#" * count, 1 << 20, "larger than 1 MiB"),
    ],
)
def test_limits(reins, saved, make, most, message):
    assert reins("check", saved("a.rules", make(most))).returncode == 0
    done = reins("check", saved("a.rules", make(most + 1)))
    assert done.returncode == 2
    assert message in done.stdout


def test_explain_names_the_rules_and_ends_with_those_that_never_fired(reins, tiny, saved):
    path = saved(
        "a.rules", 'in quotes: temp = 1.1\nreplace "x" with "y"\nafter 3 sentences: end\nban "q"'
    )
    done = reins(
        "explain", "-m", tiny("llama"), "--rules", path, "--text", 'Mr. Hale said "x." Then'
    )
    assert "temp 1.1  (rule 1)" in done.stdout
    assert '-- rule 2 replaces "x" with "y": generation would rewind' in done.stdout
    assert done.stdout.endswith(
        "never fired:\n  rule 3: after 3 sentences (counted 1)\n  rule 4: nothing matched\n"
    )


def test_the_manuals_rules(reins, saved):
    done = reins("check", saved("a.rules", examples(ROOT / "docs/rules.md", "")[0]))
    assert (done.returncode, done.stdout) == (0, "")


def test_on_a_real_model(reins, chat_model):
    rules = ['replace "the" with "a"', "after 2 sentences: end", 'at start: write "Mr. Hale"']
    flags = [word for rule in rules for word in ("--rule", rule)]
    done = result(
        reins(
            "run",
            "-m",
            chat_model,
            "-p",
            "Tell a story.",
            "--seed",
            1,
            "-n",
            150,
            "--json",
            *flags,
            "--ban-match",
            "word",
        )
    )
    assert done["finish_reason"] == "stop"
    assert done["text"].startswith("Mr. Hale")
    assert done["text"].rstrip('"').endswith((".", "!", "?"))
    assert "the" not in done["text"].lower().split()


# ---- The server ----


@pytest.mark.parametrize("stream", [False, True])
def test_a_request_has_rules(model, stream):
    wish = "Mr. Hale left. “Go!” she said. He went."
    for rules in ("after 2 sentences: end", ["at sentence end:", "  after 2 sentences: end"]):
        message, finish = model.chat(wish, rules=rules, stream=stream)
        assert (message["content"], finish) == ("Mr. Hale left. “Go!” she said.", "stop")


def test_a_request_with_faulty_rules(model):
    body = {"messages": HI, "rules": ["temp = 1", "in quotes: tmep = 1"]}
    assert model.server.refusal(CHAT, body).startswith("rules:2:12: unknown setting")
    [finding] = model.server.post("/reins/check", body)["findings"]
    assert (finding["field"], finding["line"], finding["column"]) == ("rules", 2, 12)
    assert "rules: it must be a string" in model.server.refusal(CHAT, {"messages": HI, "rules": 1})


def test_an_end_leaves_a_schemas_answer_valid(model):
    wish = '{"a": "One. Two.", "b": 1}'
    message, finish = model.chat(wish, rules="after 1 word: end", json_schema={"type": "object"})
    assert (json.loads(message["content"]), finish) == (json.loads(wish), "stop")


@pytest.fixture
def server(program, tiny, saved):
    saved(
        "own/Mine.json",
        {"rules": "top_k = 3", "script": "((temp ~ 0.25))", "min_p": 0.5, "banned_strings": ["q"]},
    )
    folder = saved("own/other.json", {"script": "((temp ~ 0.5))"}).parent
    flags = ["--alias", "m:1b", "--rule", "top_k = 2; top_p = 0.5", "--preset-dir", folder]
    with serve(program, "-m", tiny("llama"), "-t", 1, *flags) as running:
        yield running


def params_of(server, **fields):
    return server.post("/reins/explain", {"text": "a"} | fields)["events"][-1]["params"]


def test_a_requests_rules_follow_the_servers(server):
    assert params_of(server, rules="top_k = 5") == {"top_k": 5, "top_p": 0.5}
    assert "top_k = 2" not in json.dumps(server.get("/reins/options"))


def test_a_request_names_presets(server):
    both = {"temp": 1.55, "top_k": 3, "top_p": 0.5}
    assert params_of(server, presets=["mine", "other"]) == both
    assert params_of(server, model="m:1b:Mine:other", preset="mine") == both
    assert params_of(server, preset="mine", script="((temp ~ 0.5))") == both
    assert params_of(server, model="gpt:latest", preset="simple-1") == params_of(server)
    assert "there are clean-endings" in server.refusal(CHAT, {"messages": HI, "presets": "nope"})
    asked = {"prompt": "a", "n_predict": 1, "presets": "mine"}
    assert server.post("/completion", asked)["generation_settings"]["min_p"] == 0.5
    assert server.post("/completion", asked | {"min_p": 0})["generation_settings"]["min_p"] == 0


def test_each_preset_is_a_model(server):
    listed = server.get("/v1/models")
    names = [each["id"] for each in listed["data"]]
    assert names == [each["name"] for each in listed["models"]]
    assert names[0] == "m:1b"
    assert {"m:1b:Mine", "m:1b:clean-endings"} < set(names)
    assert server.get("/v1/models/m:1b:other")["id"] == "m:1b:other"
    assert server.request("/v1/models/m:1b:nope").status == 404


def test_a_faulty_preset_stops_the_server_at_its_start(reins, saved):
    path = saved("own/bad.json", {"rules": "tmep = 1"})
    assert_refused(
        reins("serve", "--preset-dir", path.parent), "bad.json:2:12: error: rules, line 1"
    )
    assert_refused(reins("serve", "--preset-dir", path.parent / "absent"), "can't read")


# ---- Presets ----


def test_presets_combine(explain, saved):
    first = saved(
        "a.json",
        {
            "temp": 1,
            "top_k": 9,
            "rules": "top_p = 0.1; min_p = 0.1",
            "script": "x\n((temp ~ 0.25))",
        },
    )
    second = saved(
        "b.json", {"temp": 2, "rules": "top_p = 0.2; tfs = 0.2", "script": "((temp ~ 0.5))"}
    )
    flags = ["--rule", "tfs = 0.3", "--preset", first, "--preset", second]
    trace = explain("x", *flags)
    assert trace[-1]["params"] == {"temp": 2.75, "top_p": 0.2, "min_p": 0.1, "tfs_z": 0.3}
    assert trace[-2] == {
        "event": "phase",
        "pos": trace[-1]["pos"],
        "phase": 2,
        "line": 1,
        "script": 2,
    }
    alone = saved("c.txt", "((temp ~ 1))")
    assert explain("x", *flags, "--script", alone)[-1]["params"]["temp"] == 3
    assert explain("x", *flags, "--extra-script", alone)[-1]["params"]["temp"] == 3.75


def test_stored_rules_about_loops_mean_what_they_did(reins, real_model, tmp_path):
    flags = ["--rules", STORED.with_name("version-1-loops.rules"), "--trace", tmp_path / "trace"]
    flags += ["--raw", "-p", "The dog ran down the road and", "-n", 120, "--temp", 0]
    assert reins("run", "-m", real_model, "--ignore-eos", *flags).returncode == 0
    events = map(json.loads, (tmp_path / "trace").read_text().splitlines())
    trace = [event for event in events if event["event"] != "draft"]
    first = next(at for at, event in enumerate(trace) if event.get("by") == "loop")
    assert not any(event["params"] for event in trace[:first])
    assert trace[first + 1]["params"] == {"top_k": 7, "temp": 1.1}
    assert (trace[first + 2]["pos"], trace[first + 2]["with"]) == (trace[first]["pos"], "A")


def test_a_mistake_in_an_earlier_presets_script(reins, saved):
    first = saved("a.json", {"script": "(tmep ~ 1)"})
    done = reins("check", "--preset", first, "--preset", "no-loops")
    assert done.stdout.startswith(f"{first}:2:14: error: script, line 1: unknown setting")
    assert_refused(reins("check", "--preset", "no-loop"), "there are clean-endings")


@pytest.mark.parametrize(
    ("preset", "text", "expected"),
    [
        ("plain-prose", "It rained — a lot. “But—” `a—b`", [("replace", ", "), ("replace", "...")]),
        ("plain-prose", 'He turned — "Go."\n— Ann', [("replace", ", "), ("replace", "")]),
        ("plain-prose", "It was not a map, but a trap.", [("ban", "not a map, but")]),
        (
            "dont-speak-for-me",
            'She waves. "You say so?" You nod.\nUser: hi',
            [("ban", "You nod"), ("ban", "User:")],
        ),
        ("think-enough", "[[Easy.\n]]Yes", [("replace", " Wait, let me check that.")]),
        ("clean-endings", "Hi. " + "a" * 300 + " Mr. Hale left. Then", [("end", "")]),
    ],
)
def test_shipped_rules(explain, preset, text, expected):
    trace = explain(text, "--preset", preset, "--reasoning-tokens", "[[,]]")
    assert [each[1:] for each in actions(trace)] == expected


def test_warm_dialogue(explain):
    for text, temp in {"a": 0.8, "a “b": 1.1, '```\n"b': 0.2}.items():
        assert explain(text, "--preset", "warm-dialogue")[-1]["params"].get("temp", 0.8) == temp
