"""Allowlists on the real model, whose tokens cut most characters beyond ASCII in parts."""

import re

import pytest


@pytest.fixture
def write(reins, real_model):
    def call(prompt, *args):
        fixed = ["-m", real_model, "-s", 1, "-n", 24, "--ignore-eos"]
        done = reins("run", *fixed, "-p", prompt, *args)
        assert done.returncode == 0, done.stderr
        # The limit on tokens may fall inside a character.
        return done.stdout.removesuffix("\n").removesuffix("\ufffd")

    return call


def test_characters_of_several_tokens_stay_in_range(write):
    text = write("Hello!", "--allowlist-unicode-rule", "U+D55C..U+D560")
    assert re.fullmatch("[\ud55c-\ud560]{7,}", text)


@pytest.mark.usefixtures("chat_model")
def test_a_script_keeps_the_model_from_another(write):
    prompt = "Repeat this: Привет, мир"
    assert re.search("[\u0400-\u04ff]", write(prompt, "--temp", 0))
    text = write(prompt, "--temp", 0, "--allowlist-unicode-rule", "latin")
    assert re.search("[a-z]", text)
    assert not re.search("[\u0400-\u04ff]", text)


@pytest.mark.usefixtures("chat_model")  # GPT-2 has tokens of several digits
def test_the_order_of_the_flags_makes_the_stages(write):
    args = ["--allowlist-unicode-rule", "48", "--allowlist-keyword", "00"]
    args += ["--allowlist-unicode-rule", "97..122", "--allowlist-keyword-delay", 3]
    assert re.fullmatch("0{5}[a-z]+", write("Hello!", *args))


def test_a_bad_rule_is_refused(reins):
    done = reins("check", "--allowlist-unicode-rule", "klingon")
    assert done.returncode == 2
    assert 'unknown script "klingon"' in done.stdout + done.stderr
