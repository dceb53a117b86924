"""Each recipe does on the real model what it says. Its words may differ with the processor."""

import json
import os
import re
import subprocess

import pytest
from manual import ROOT
from serving import serve

MODEL = ROOT / ".deps/models/default.gguf"
RECIPES = dict(
    re.findall(r"^## ([^\n]*)(.*?)(?=^## |\Z)", (ROOT / "docs/recipes.md").read_text(), re.M | re.S)
)


def bans(plain, banned):
    assert plain.startswith(" time") and banned and not banned.startswith(" time")


def ends_cleanly(_, ruled):
    assert ruled.rstrip()[-1] in ".!?"


def does_not_speak_for_me(_, ruled):
    assert ruled and not re.match(r" you (say|said|reply)\b", ruled)


def does_not_loop(_, guarded):
    assert guarded and guarded.count("ran down the road") <= 1


def stops_thinking(text):
    assert len(text.partition("</think>")[0].split()) <= 12 + 3 and "</think>" in text


def is_valid(text):
    answer = json.loads(text)
    assert len(answer["river"]) <= 20 and answer["continent"] in ("Africa", "Asia", "Europe")


def is_the_same(first, second):
    assert first == second != ""


CHECKS = {
    "Ban stock phrases in SillyTavern": bans,
    "End cleanly": ends_cleanly,
    "Stop speaking for me": does_not_speak_for_me,
    "Stop repeating yourself": does_not_loop,
    "Think longer or shorter": stops_thinking,
    "Always-valid JSON": is_valid,
    "Reproducible runs": is_the_same,
}


@pytest.mark.parametrize("title", [title for title, text in RECIPES.items() if "\n$ " in text])
def test_a_recipe(program, title):
    # A model that reasons would spend these few tokens on that.
    shell = (
        'reins() { case "$*" in *--raw*) "$REINS" "$@" ;; *) "$REINS" "$@" -rea off ;; esac; }\n'
    )
    env = os.environ | {"REINS": str(program), "REINS_MODEL": str(MODEL)}
    outputs = [
        subprocess.check_output(["sh", "-c", shell + command], env=env, text=True, timeout=300)
        for command in re.findall(r"^\$ (.*(?:\n    .*)*)", RECIPES[title], re.M)
    ]
    CHECKS[title](*outputs)


def serve_recipe(program, title, *more):
    flags = re.search(r"^reins serve -m model.gguf (.*)", RECIPES[title], re.M)[1].split()
    return serve(program, "-m", MODEL, *(ROOT / f if "/" in f else f for f in flags), *more)


def test_the_server_for_sillytavern(program):
    request = {"prompt": "Once upon a", "temperature": 0, "n_predict": 6}
    with serve_recipe(program, "Ban stock phrases in SillyTavern", "-c", 512) as server:
        first = server.post("/completion", request)["content"]
        assert not first.startswith(" time")
        word = first.split()[0]
        assert (
            word
            not in server.post("/completion", request | {"banned_tokens": f'"{word}"'})["content"]
        )


def test_the_server_for_an_agent(program):
    schema = {"properties": {"path": {"enum": ["a.c", "b.c"]}}, "required": ["path"]}
    request = {
        "messages": [{"role": "user", "content": "Read a file."}],
        "tools": [{"name": "read", "input_schema": schema}],
        "tool_choice": {"type": "tool", "name": "read"},
        "thinking": {"type": "disabled"},
        "max_tokens": 200,
        "seed": 1,
    }
    with serve_recipe(program, "A coding agent", "-c", 1024) as server:
        [call] = server.post("/v1/messages", request)["content"]
    assert call["input"]["path"] in ("a.c", "b.c")
