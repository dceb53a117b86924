"""`check`, `explain`, `bench` and help, and the files that they read."""

import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = '(("\\"" : temp ~ 0.3))\n.\n("ab" : 999)  # forced\n'


@pytest.fixture
def explain(reins, tiny):
    def call(*args):
        done = reins("explain", "-m", tiny("llama"), "--json", *args)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return call


@pytest.fixture
def file(tmp_path):
    def write(contents, name="file.txt"):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return write


def test_check_goes_through_every_file(reins, file):
    good, doubtful, bad = file(SCRIPT, "a"), file("(min_p ~ 0)\n(nsigma ~ -1)", "b"), file("(", "c")
    done = reins("check", good, doubtful)
    assert done.returncode == 0
    assert done.stdout.startswith(f"{doubtful}:2:2: warning: this delta has no effect")
    done = reins("check", bad, "nowhere", doubtful)
    assert done.returncode == 2
    assert [line.split(": ")[:2] for line in done.stdout.splitlines()] == [
        [f"{bad}:1:2", "error"],
        [f"{doubtful}:2:2", "warning"],
    ]
    assert "can't open nowhere" in done.stderr


def test_check_counts_tokens_with_a_model_and_words_without(reins, tiny, file):
    path = file('(3: "qzqzqz" : 999)')
    assert "will repeat" in reins("check", path).stdout
    assert reins("check", path, "-m", tiny("llama")).stdout == ""


def test_every_shared_script_passes_check(reins, shared):
    scripts = sorted((shared / "scripts").iterdir())
    assert reins("check", *scripts).returncode == 0
    cases = (ROOT / "tests" / "cases" / "shared_scripts.txt").read_text()
    assert {path.name for path in scripts} == set(re.findall(r"shared_script: (.*)", cases))


def test_explain_gives_the_trace_of_a_text(explain, file):
    trace = explain("--script", file(SCRIPT), "--text", '"x.a', "--ban", "X.")
    assert [(event["event"], event["pos"]) for event in trace] == [
        *(("token", 0), ("token", 1), ("token", 2), ("phase", 3), ("rewind", 1)),
        *(("token", 3), ("next", 4)),
    ]
    assert trace[1]["params"] == {"temp": 1.1}
    assert trace[3] == {"event": "phase", "pos": 3, "phase": 2, "line": 2}
    assert trace[4] == {"event": "rewind", "pos": 1, "by": "ban", "match": "x.", "applied": False}
    [bias] = trace[-1]["adjust"]
    assert (bias["text"], bias["by"], bias["delta"], bias["line"]) == ("b", "script", 999, 3)

    ids = ", ".join(str(event["id"]) for event in trace if event["event"] == "token")
    assert explain("--script", file(SCRIPT), "--tokens", f"[{ids}]", "--ban", "X.") == trace


def test_explain_lists_each_penalised_token_with_its_length(reins, tiny, explain):
    ids = [70 + digit for digit in (1, 6, 6, 3, 1, 2, 3, 4, 1, 2, 3)]
    args = ["--tokens", ",".join(map(str, ids)), "--seqrep-mid-word-scale", 1]
    args += ["--seqrep-min-length", 3, "--seqrep-tolerance", 1, "--seqrep-merge", 2]
    listed = [(a["id"], a["by"], a["length"], a["delta"]) for a in explain(*args)[-1]["adjust"]]
    assert listed == [(71, "seqrep", 3, -1.5), (74, "seqrep", 4, -2)]
    assert "-2 (seqrep, id 74, length 4)" in reins("explain", "-m", tiny("llama"), *args).stdout


def test_explain_for_a_person(reins, tiny, file):
    done = reins("explain", "-m", tiny("llama"), "--script", file(SCRIPT), "--text", '"\x1b.')
    assert re.search(r'1 +\d+ +"\\x1B" +temp 1.1\n', done.stdout)
    assert "-- phase 2, by the exit on line 2\n" in done.stdout
    assert re.search(r'\(next\) +"a" \+999 \(line 3\)\n', done.stdout)
    assert done.stdout.endswith("\nThe text ends in phase 2 of 2. Every phase was reached.\n")


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        (
            "x",
            [
                "The text ends in phase 1 of 4. Never reached:",
                '  phase 2 was waiting for ".", "!" or "\\x1B" (line 1)',
                '  phase 3 was waiting for "\\n" (line 3) in phase 2',
                '  phase 4 was waiting for "end" (a jump, line 4)',
            ],
        ),
        (
            "the end",
            [
                "The text ends in phase 4 of 4. Never reached:",
                '  phase 2 was waiting for ".", "!" or "\\x1B" (line 1), '
                "but the jump on line 4 came first",
                '  phase 3 was waiting for "\\n" (line 3), but the jump on line 4 came first',
            ],
        ),
        (
            ".q\\n",
            [
                "The text ends in phase 2 of 4. Never reached:",
                '  phase 3 was waiting for "\\n" (line 3), which has come, '
                "but waits for phase 2 to finish a forced phrase",
                '  phase 4 was waiting for "end" (a jump, line 4)',
            ],
        ),
    ],
)
def test_explain_ends_with_the_phases_never_reached(reins, tiny, file, text, ending):
    script = file('"." "!" "\\x1b"\n("q\\nz" : 999)\n\\n\n"end" >>\n')
    done = reins("explain", "-m", tiny("llama"), "--script", script, "--text", text)
    assert done.stdout.split("\n\n")[-1].splitlines() == ending


@pytest.mark.parametrize("args", [[], ["--tokens", "1,x"], ["--tokens", "999999"]])
def test_explain_refuses_bad_input(reins, tiny, args):
    done = reins("explain", "-m", tiny("llama"), *args)
    assert (done.returncode, done.stdout) == (2, "")
    assert "token" in done.stderr


@pytest.mark.parametrize(
    "saved",
    [
        SCRIPT.replace("\n", "\r\n"),
        SCRIPT.replace("\n", "\r"),
        "\ufeff" + SCRIPT,
        SCRIPT.replace("\n", " \t\u00a0\n").replace("temp", "TEMPERATURE"),
        SCRIPT.rstrip(),
    ],
)
def test_a_script_means_the_same_however_it_was_saved(explain, file, saved):
    clean = explain("--script", file(SCRIPT), "--text", '"x.a')
    assert explain("--script", file(saved), "--text", '"x.a') == clean


def test_a_script_in_another_encoding_gets_one_message(reins, file):
    for encoding in ("utf-16", "utf-16-le", "latin-1"):
        done = reins("check", file("café\nb\nc\n".encode(encoding)))
        assert done.returncode == 2
        [line] = done.stdout.splitlines()
        assert "save the file as UTF-8" in line


@pytest.mark.parametrize(
    "saved",
    [
        "alpha\nbe ta\n",
        "\ufeff  alpha \r\n\r\nBE TA\r\nalpha",
        "alpha\rbe ta\r",
        '"alpha",\n"be ta"\n',
        '["alpha", "be ta"]',
        '\ufeff[\r\n ["alpha", 0.03],\r\n ["be\\u0020ta", 1e-9, {"more": null}]\r\n]\r\n',
        "[laughs]\nalpha\nbe ta\n",
    ],
)
def test_a_list_means_the_same_however_it_was_saved(explain, file, saved):
    trace = explain("--banned-string-file", file(saved), "--text", "alpha, be ta, beta")
    assert [event["match"] for event in trace if "match" in event] == ["alpha", "be ta"]


def test_quotes_in_a_list_keep_spaces_and_backslashes(explain, file):
    path = file('" on "\n"a\\n"\n"Yes," he\n')
    trace = explain("--banned-string-file", path, "--no-escape", "--text", "upon on a\\n “Yes,” he")
    assert [event["match"] for event in trace if "match" in event] == [" on ", "a\\n", "“Yes,” he"]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ('alpha\n"beta\n', ":2: this quote is never closed"),
        ('"alpha", "beta"\n', ":1: several entries on one line"),
        ("“alpha”\n", ":1: single or typographic quotes"),
        ("'alpha',\n", ":1: single or typographic quotes"),
        ('"alpha",0.03\n', ":1: more than an entry"),
        ('"alpha"  # too common\n', ":1: more than an entry"),
        ("alpha\t0.03\n", ":1: more than an entry"),
        ('// exported\n["alpha"]\n', ":2: JSON after other lines"),
        ('```json\n["alpha"]\n```\n', ":1: a Markdown fence"),
        ('alpha\n""\n', ":2: banned_strings can't take an empty entry"),
        ('["alpha",\n"beta",]', ":2:8: not valid JSON"),
        ("['alpha']", "not valid JSON"),
        ('["alpha", 5]', "entry 2 is neither a string"),
        ('{"alpha": 1}', "an array, not an object"),
        ("ok\ncafé".encode("latin-1"), ":2: byte 0xE9 is not UTF-8"),
        ("alpha".encode("utf-16"), "save the file as UTF-8"),
        ("x" * 5000, ":1: an entry of banned_strings is longer than 4096 bytes"),
    ],
)
def test_an_ambiguous_list_names_the_cause(reins, file, saved, message):
    done = reins("check", "--banned-string-file", file(saved))
    assert done.returncode == 2
    assert message in done.stdout + done.stderr


def test_the_shared_lists_load_whole(reins, shared):
    for path in sorted((shared / "banlists").glob("*.json")):
        args = ["--json", "--vocab", 2000, "--case", "many_bans", "--ban-list", path]
        row = json.loads(reins("bench", *args).stdout.splitlines()[0])
        assert row["bans"] == len(json.loads(path.read_text()))


def test_bench_prints_a_row_for_each_case(reins):
    done = reins("bench", "--json", "--vocab", 3000, "--case", "default", "--case", "top_p")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert {(row["case"], row["vocab"]) for row in rows} == {("default", 3000), ("top_p", 3000)}
    assert all(row[key] > 0 for row in rows for key in ("reins_us", "llama_us", "read_us"))
    assert reins("bench", "--case", "none").returncode == 2


def test_bench_times_each_drafter_on_each_history(reins):
    done = reins("bench", "--json", "--case", "drafts", "--history", 5000)
    rows = {(r["drafter"], r["history"]): r for r in map(json.loads, done.stdout.splitlines())}
    assert len(rows) == 6 * 5
    assert all(row["draft_us"] > 0 for row in rows.values())
    assert rows["auto", "edit"]["tokens_per_pass"] > 2 * rows["auto", "text"]["tokens_per_pass"]


@pytest.mark.parametrize(
    "command", ["run", "check", "explain", "serve", "phrases", "bench", "completion", "man"]
)
def test_help_opens_with_examples_and_names_each_option_once(reins, command):
    text = reins("help", command).stdout
    assert text == reins(command, "--help").stdout
    assert text.splitlines()[3] == "Examples:"
    flags = re.findall(r"^  (-[\w-]+)", text, re.MULTILINE)
    assert len(flags) == len(set(flags))


def test_the_prompt_is_on_the_first_screen_of_help(reins):
    assert any("--prompt" in line for line in reins("help", "run").stdout.splitlines()[:20])
    assert reins("help", "walk").returncode == 2


def test_help_and_usage(reins):
    assert re.search(r"--top-k N +keep the N most .*\(default: 40\)", reins("run", "-h").stdout)
    assert "--text-file" in reins("explain", "--help").stdout
    assert "--text-file" not in reins("run", "--help").stdout
    assert reins("--version").stdout.startswith("reins ")
    assert (reins().returncode, reins("walk").returncode, reins("--help").returncode) == (2, 2, 0)


def test_the_reference_page_is_current(program):
    written = subprocess.run([f"{program}-reference"], capture_output=True, text=True, check=True)
    assert written.stdout == (ROOT / "docs" / "options.md").read_text(), "run `make docs`"
