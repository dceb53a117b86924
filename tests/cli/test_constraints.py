"""Patterns, reasoning and scripts together, through the program."""

import json
import os
import re

import pytest

# The full check takes some minutes: REINS_REAL_SEEDS=100.
REAL_SEEDS = int(os.environ.get("REINS_REAL_SEEDS", "2"))


@pytest.fixture
def run(reins, tiny, tmp_path):
    def call(script, *args):
        path = tmp_path / "script.txt"
        path.write_text(script)
        return reins("run", "-m", tiny("llama"), "--seed", 1, "--script", path, *args)

    return call


THINKS = '("<think>hm</think>yes<|im_end|>" : 999)'


def test_the_answer_goes_to_standard_output_and_the_reasoning_beside_it(run):
    done = run(THINKS, "-p", "Hi")
    assert done.stdout == "yes"
    assert "<think>hm</think>" in done.stderr
    out = json.loads(run(THINKS, "-p", "Hi", "--json").stdout)
    assert (out["reasoning"], out["text"]) == ("hm", "yes")


def test_a_raw_run_gives_everything(run):
    assert run(THINKS, "-p", "Hi", "--raw").stdout == "<think>hm</think>yes"


def test_the_budget_closes_a_block_that_a_raw_prompt_opened(run, tmp_path):
    trace = tmp_path / "trace.jsonl"
    done = run(
        '<think>\n(-1: "x" : 999)\n</think>\n("done<|im_end|>" : 999)',
        *("--raw", "-p", "Hi <think>", "--json", "--trace", trace),
        *("--reasoning-budget", 3, "--reasoning-budget-message", "\\nStop."),
    )
    out = json.loads(done.stdout)
    assert (out["reasoning"], out["text"]) == ("xxx\nStop.", "xxx\nStop.</think>done")
    events = [json.loads(line) for line in trace.read_text().splitlines()]
    assert events[0] == {"event": "phase", "pos": 0, "phase": 2, "line": 1}
    assert "".join(event["text"] for event in events if "forced" in event) == "\nStop.</think>"


def test_an_invalid_pattern_is_named(run):
    done = run("", "-p", "Hi", "--ban-regex", "a[b")
    assert done.returncode == 2
    assert 'the pattern "a[b" is invalid' in done.stderr


def test_a_catastrophic_pattern_is_named_and_nothing_it_held_gets_out(run):
    done = run(f'("{"a" * 40}!?" : 999)', "-p", "Hi", "-n", 60, "--ban-regex", r"(a+)+\d.")
    assert (done.returncode, done.stdout) == (1, "")
    assert r'the pattern "(a+)+\d." takes too much work' in done.stderr


def test_a_dead_end_names_what_was_in_the_way(run):
    done = run("", "-p", "Hi", "--grammar", 'root ::= "a realm"', "--ban", "realm")
    assert done.returncode == 1
    assert 'the last text refused was "realm"; a grammar is in force' in done.stderr


@pytest.mark.parametrize("seed", range(1, REAL_SEEDS + 1))
def test_a_script_fires_among_real_bans_and_xtc(reins, real_model, shared, tmp_path, seed):
    phrases = shared / "banlists" / "slop_phrase_prob_adjustments.json"
    patterns = shared / "banlists" / "slop_regexes.txt"
    script = tmp_path / "close.txt"
    trace = tmp_path / "trace.jsonl"
    # After one sentence of answer, the script ends the run too.
    script.write_text('"." "!" "?"\n("</think>" : 999)\n"." "!" "?" "\\n"\n("§§" : 999)\n')
    done = reins(
        *("run", "-m", real_model, "--raw", "--json", "--seed", seed, "--ignore-eos", "-n", 300),
        *("-p", "A flowery tale of wonder.\n<think>In the heart of the enchanted forest,"),
        *("--script", script, "--reasoning-tokens", "<think>,</think>", "--stop", "§§", "-t", 1),
        *("--xtc-probability", 0.5, "--banned-string-file", phrases),
        *("--banned-regex-file", patterns, "--trace", trace),
    )
    assert done.returncode == 0, done.stderr
    out = json.loads(done.stdout)
    print(json.dumps({"seed": seed, "rewinds": out["stats"]["rewinds"], "text": out["text"]}))
    # The model may write the tag unasked as well, so the trace has to show that it was forced.
    assert re.match(r"[^.!?]*[.!?]\W*?</think>", out["text"])
    standing = []
    for event in map(json.loads, trace.read_text().splitlines()):
        if event["event"] == "token":
            standing[event["pos"] :] = [event]
    forced = [
        t for t in standing if any(a["id"] == t["id"] and a.get("line") == 2 for a in t["adjust"])
    ]
    assert "".join(token["text"] for token in forced) == "</think>"
    reasoning, _, answer = out["text"].partition("</think>")
    blocks = re.findall(r"<think>(.*?)(?:</think>|\Z)", "<think>" + out["text"], re.DOTALL)
    assert "".join(blocks) == out["reasoning"]
    for text in (reasoning, answer):
        folded = text.casefold().replace("\u2019", "'")
        for phrase, _ in json.loads(phrases.read_text()):
            assert phrase.casefold().replace("\u2019", "'") not in folded
        for line in patterns.read_text().splitlines():
            assert not re.search(line.rstrip(",")[1:-1], text)
