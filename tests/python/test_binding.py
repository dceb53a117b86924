"""The package's own classes, on made-up models."""

import copy
import gc
import os
import pickle
import re
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hosting import ROOT, alone, drive, random_logits, steps_in_c
from manual import python_example

import reins
from reins import _arrays
from reins._steering import Steering

PIECES = [b"<end>", b"<think>", b"</think>", b"<pad>", b"a", b"b", b"c", b"ab", b"bc", b" ", b"."]
PIECES += [b"\xc3", b"\xa9"]
END, THINK, UNTHINK, PAD, A, B, C, AB, BC, SPACE, DOT, LEAD, TRAIL = range(len(PIECES))
VOCAB = reins.Vocab(PIECES, special=[THINK, UNTHINK], hidden=[PAD], end=[END])


def toy(tokens):
    logits = random_logits(tokens, len(VOCAB))
    logits[:A] = -np.inf
    return logits


def prefers(*tokens):
    logits = np.full(len(VOCAB), -np.inf, "f")
    logits[list(tokens)] = -10 * np.arange(len(tokens))
    return logits


def says(*tokens):
    return lambda so_far: prefers(tokens[len(so_far)])


def start(**options):
    return reins.Generation(reins.Rules(VOCAB, **options))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "options",
    [
        {"temp": 1.3, "top_k": 0, "xtc_probability": 0.5, "dry_multiplier": 0.8},
        {"mirostat": 2, "script": '"."\n("abc" : 999)\n(-1: temp ~ 0.5)'},
        {"banned_regex": [r"a[^.]{2,6}c"], "seqrep_min_length": 3, "logit_bias": ["4+1.5"]},
    ],
)
def test_python_and_c_choose_the_same_tokens(tmp_path, options, seed):
    options = {"seed": seed, "max_tokens": 200, "banned_strings": ["b c", "ca", ". "], **options}
    generation = start(**options)
    _, steps, rows = drive(generation, toy)
    assert generation.stat("rewinds") > 0
    assert [step[:2] for step in steps] == steps_in_c(tmp_path, VOCAB, rows, options)


def test_a_ban_takes_tokens_back():
    generation = start(banned_strings="ABC", temp=0)
    assert generation.sample(prefers(A, DOT)) == (0, A, None)
    assert generation.sample(prefers(B)) == (1, B, None)
    assert (generation.release(), generation.tokens) == ("", [A, B])
    assert generation.sample(prefers(C)) == (0, DOT, None)
    assert generation.sample(prefers(END)).finish == "stop"
    assert generation.release() == "."


@pytest.mark.parametrize(("size", "token"), [(None, C), (2, DOT), (-1, DOT), (1, C)])
def test_a_ban_takes_up_from_the_prefill(size, token):
    rules = reins.Rules(VOCAB, banned_strings="abc", temp=0)
    generation = reins.Generation(rules, [SPACE, AB], prefill_bytes=size)
    assert generation.sample(prefers(C, DOT)) == (0, token, None)
    assert generation.tokens == [token]


def test_text_comes_in_whole_characters_and_by_part():
    generation = start()
    for token in [THINK, LEAD]:
        generation.sample(prefers(token))
    assert generation.release_parts() == [("tag", "<think>")]
    for token in [TRAIL, UNTHINK, PAD, A]:
        generation.sample(prefers(token))
    assert generation.release_parts() == [("reasoning", "é"), ("tag", "</think>"), ("answer", "a")]


def test_endings():
    assert drive(start(max_tokens=2), says(A, B))[1][-1].finish == "length"
    assert drive(start(stop=["bc"]), says(A, B, C))[0] == "a"
    assert start(banned_strings=["a"]).sample(prefers(A)) == (0, None, "dead_end")
    generation = start(banned_strings=["abc"])
    generation.sample(prefers(AB))
    generation.cancel()
    assert generation.release() == "ab"
    with pytest.raises(reins.InputError, match="has ended"):
        generation.sample(prefers(A))


def test_accept_rewind_and_copy():
    generation = start(seed=3, max_tokens=20, banned_strings=["ca"])
    for token in [A, np.int64(B), C]:
        generation.accept(token)
    generation.rewind(1)
    twin = copy.copy(generation)
    assert twin.tokens == [A]
    steps = [generation.sample(toy([n])) for n in range(9)]
    del generation
    assert [twin.sample(toy([n])) for n in range(9)] == steps
    with pytest.raises(reins.InputError, match="released"):
        twin.rewind(0)


def test_choices_trace_and_figures():
    events = []
    generation = reins.Generation(
        reins.Rules(VOCAB), n_probs=2, temp=0, seed=7, trace=events.append
    )
    generation.sample(prefers(B, A))
    assert [token for token, _ in generation.choices(0)] == [B, B, A]
    assert generation.choices(0)[2][1] == pytest.approx(-10, abs=1e-3)
    assert generation.choices(5) == []
    assert [(event["event"], event["text"]) for event in events] == [("token", "b")]
    assert generation.stat("seed") == 7
    with pytest.raises(KeyError):
        generation.stat("luck")


def test_a_trace_may_fail_but_not_use_its_generation():
    generation = reins.Generation(reins.Rules(VOCAB), trace=lambda _: generation.cancel())
    with pytest.raises(RuntimeError, match="in use"):
        generation.sample(prefers(A))
    assert generation.tokens == [A]


def test_the_tokenizer_spells_phrases():
    def first(tokenize):
        rules = reins.Rules(reins.Vocab(PIECES, tokenize=tokenize), script='("ab" : 999)')
        return reins.Generation(rules).sample(np.zeros(len(PIECES))).token

    assert first(None) == AB
    assert first(lambda text: [A, B] if text == b"ab" else []) == A
    assert first(lambda _: [C] * 99) == AB
    with pytest.raises(ZeroDivisionError):
        first(lambda _: 1 / 0)


def test_objects_keep_what_they_need_and_cycles_are_collected():
    class Owner:
        def use(self, _):
            return []

    owner = Owner()
    rules = reins.Rules(reins.Vocab(PIECES, tokenize=owner.use), banned_strings=["a"])
    owner.generation = reins.Generation(rules, trace=owner.use)
    del rules
    gc.collect()
    assert owner.generation.sample(prefers(A, B)).token == B
    gone = weakref.ref(owner)
    del owner
    gc.collect()
    assert gone() is None


def test_threads_share_rules():
    rules = reins.Rules(VOCAB, banned_strings=["ca"], banned_regex=["b.?b"], max_tokens=100)

    def write(seed):
        return drive(reins.Generation(rules, seed=seed), toy)[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write, range(16))) == list(map(write, range(16)))


def test_logits_in_any_form_and_without_a_copy():
    row = toy([])
    assert np.shares_memory(_arrays.logits_row(row), row)
    assert np.shares_memory(_arrays.logits_row(row[None]), row)
    frozen = np.frombuffer(row.tobytes(), "f")
    shifted = np.frombuffer(b"x" + row.tobytes(), "f", offset=1)
    strided = np.repeat(row, 2)[::2]
    for form in [frozen, shifted, strided, row.tolist(), row.astype("f2"), row.astype(">f4")]:
        assert start(temp=0).sample(form).token == row.argmax()


@pytest.mark.parametrize(
    ("logits", "kind", "message"),
    [
        (np.zeros(3), reins.InputError, "3 logits, but the vocabulary has 13"),
        (np.zeros((2, 13)), reins.InputError, r"not the shape \(2, 13\)"),
        (np.full(13, np.nan), reins.Error, "NaN"),
    ],
)
def test_bad_logits_leave_the_generation_usable(logits, kind, message):
    generation = start()
    with pytest.raises(kind, match=message):
        generation.sample(logits)
    assert generation.sample(prefers(A)) == (0, A, None)


@pytest.mark.parametrize(
    ("prompt", "message"),
    [([13], "no token 13"), ([2**32], "no token 4294967296"), ([1.5], "integers"), ("hi", "a str")],
)
def test_bad_prompts(prompt, message):
    with pytest.raises(reins.InputError, match=message):
        reins.Generation(reins.Rules(VOCAB), prompt)


def test_bad_vocabularies():
    with pytest.raises(reins.InputError, match="not 0"):
        reins.Vocab([])
    with pytest.raises(reins.InputError, match="no token -1"):
        reins.Vocab(PIECES, end=[-1])
    with pytest.raises(TypeError, match="bytes"):
        reins.Vocab(["text"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tmep": 1}, 'did you mean "temp"'),
        ({"top_p": 2}, "from 0 to 1"),
        ({"temp": [1, 2]}, "takes one value"),
        ({"script": ROOT}, "script can't take a value of the type .*Path"),
        ({"banned_strings": [["delve", 0.1]]}, "type list"),
        ({"banned_strings": {"delve": 0.1}}, "type dict"),
        ({"banned_regex": "("}, "parenthesis"),
        ({"logit_bias": {99: 1}}, "no token 99"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(reins.InputError, match=message):
        reins.Rules(VOCAB, **options)


def test_option_values():
    def first(**options):
        return start(Temperature=np.float32(0), seed=None, **options).sample(prefers(A, B, C)).token

    assert first(logit_bias={A: -np.inf, C: 10.5}) == C
    assert first(banned_strings=(word for word in ["a", b"b"])) == C
    assert first(samplers=["top_k", "temperature"], rewind=np.False_) == A


def test_ordered_options():
    ordered = [("allowlist_unicode_rule", "latin"), ("allowlist_keyword", "a")]
    rules = reins.Rules(VOCAB, [*ordered, ("allowlist_unicode_rule", "0x63..0x63")], temp=0)
    assert alone(rules, lambda _: prefers(A, C), max_tokens=2) == [A, C]


def test_settings_replace_the_defaults_and_rules_are_refused():
    rules = reins.Rules(VOCAB, max_tokens=5, seed=1)
    assert len(alone(rules, toy)) == 5
    assert len(alone(rules, toy, max_new_tokens=2)) == 2
    with pytest.raises(reins.InputError, match="banned_strings is a rule"):
        reins.Generation(rules, Banned_Strings=["a"])


def test_the_manuals_loop(capsys):
    exec(python_example("reins.Generation("), {})
    text = capsys.readouterr().out
    assert text
    assert "aba" not in text


def test_a_script_error_has_its_place():
    with pytest.raises(reins.InputError, match=r"^line 2, column \d+: ") as caught:
        reins.Rules(VOCAB, script='"."\n("a" : oops)')
    sent = pickle.loads(pickle.dumps(caught.value))
    assert (sent.line, str(sent)) == (2, str(caught.value))


def test_rules_are_a_text_or_its_lines():
    lines = ["at start:", '    write "abc"; end']
    for rules in (lines, "\r\n".join(lines)):
        assert drive(start(rules=rules, seed=1, max_tokens=60), toy)[0].strip() == "abc"
    with pytest.raises(reins.InputError, match=r"^line 2, column 1: rules: unknown setting"):
        reins.Rules(VOCAB, rules=["temp = 1", "tmep = 1"])


def test_a_script_as_windows_saves_it():
    script = '"."\n("abc" : 999)\n'
    saved = ("\ufeff" + script.replace("\n", "\r\n")).encode()
    texts = {drive(start(script=form, seed=1, max_tokens=60), toy)[0] for form in [script, saved]}
    assert len(texts) == 1
    assert ".abc" in texts.pop()


def test_check():
    assert reins.check(VOCAB, script='("ab" : 1)') == []
    assert [(found.is_error, found.line) for found in reins.check(script="(x\n(y")] == [
        (True, 1),
        (True, 2),
    ]
    assert [found.is_error for found in reins.check(banned_strings=["the"])] == [False]
    assert [found.is_error for found in reins.check(top_p=2)] == [True]
    assert reins.check(logit_bias={99: 1}) == []
    assert reins.check(VOCAB, logit_bias={99: 1})[0].is_error


RULES = reins.Rules(VOCAB, banned_strings=["ca", "bb"], penalty_repeat=1.5, max_tokens=12)


def steer(steering, prompts, steps):
    sequences = np.array(prompts)
    for _ in range(steps):
        generated = sequences[:, len(prompts[0]) :].tolist()
        chosen = steering.choose(sequences, np.array([toy(row) for row in generated]))
        sequences = np.column_stack([sequences, chosen])
    return sequences[:, len(prompts[0]) :].tolist()


def test_steering_gives_each_row_its_seed_and_prompt_and_then_the_end():
    steering = Steering(RULES, {"seed": 5, "sampler_seed": 8}, pad=A)
    assert steer(steering, [[A, A, B], [C, A, DOT]], 14) == [
        [*alone(RULES, toy, [B], seed=8), END, END],
        [*alone(RULES, toy, [C, A, DOT], seed=9), END, END],
    ]


def test_steering_notices_a_new_job():
    steering = Steering(RULES, {"seed": 5})
    [reply] = steer(steering, [[A, B]], 5)
    for prompt in [[A, B, *reply, DOT, C], [A, B], [A, B], [C, B, A], [A]]:
        assert steer(steering, [prompt], 12) == [alone(RULES, toy, prompt, seed=5)]
    unseeded = Steering(RULES, {"temp": 5})
    assert len({str(steer(unseeded, [[A]], 12)) for _ in range(4)}) > 1


def test_the_stub_matches_the_module():
    stub = (ROOT / "python/reins/_core.pyi").read_text()
    declared = set(
        re.findall(
            r"^(?:\s*def |class )?([A-Za-z_]+)(?:\(|: (?:str|int|list.*)$|:( \.\.\.)?$)", stub, re.M
        )
    )
    present = {*dir(reins._core), *dir(reins._core.Generation)}
    assert {name for name, _ in declared} == {name for name in present if name[0] != "_"}


def test_the_installed_package_stands_alone(tmp_path):
    code = "import reins, sys; print(open('/proc/self/maps').read(), 'torch' in sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    libraries = set(re.findall(r"/\S*(?:utf8proc|pcre2|libllama)\S*", loaded))
    assert {os.path.dirname(path) for path in libraries} == set(reins.__path__)  # noqa: PTH120
    assert loaded.endswith("False\n")


# ---- Presets, lists, grammars, explanations and pickles ----


def test_every_shipped_preset_loads_without_a_warning(recwarn):
    vocab = reins.Vocab([b"<end>", *(bytes([byte]) for byte in range(256))], end=[0])
    for path in (ROOT / "presets").glob("*.json"):
        assert reins.preset(path.stem.upper()) == reins.preset(path) != []
        reins.Rules(vocab, reins.preset(path.stem))
    assert not recwarn.list


def test_presets_add_up_and_yield_to_options(tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    first.write_bytes(b'\xef\xbb\xbf{\r\n"script": ["(\\"c.\\" : 999)"], "n_predict": 30}\r\n')
    second.write_text('{"banned_tokens": "\\"a\\"", "ban_match": "substring", "max_tokens": 9}')
    rules = reins.Rules(VOCAB, reins.preset(first) + reins.preset(second), max_tokens=12)
    text, steps, _ = drive(reins.Generation(rules, seed=1), toy)
    assert text.startswith("c.") and "a" not in text
    assert (steps[-1].position, steps[-1].finish) == (11, "length")


def test_a_presets_allowlist_keeps_its_stages(tmp_path):
    path = tmp_path / "stages.json"
    path.write_text(
        '{"allowlist_unicode_rule": [["ascii"], ["latin"]], "allowlist_keyword": ["."]}'
    )
    assert [value for _, value in reins.preset(path)] == [b"ascii", b".", b"latin"]


def test_what_is_wrong_with_a_preset_is_said(tmp_path):
    path = tmp_path / "mine.json"
    path.write_text('{"tmep": 1, "json_schema": {"type": "object"}, "temp": 0.5}')
    with pytest.warns(UserWarning, match="ignoring json_schema, tmep"):
        assert reins.preset(path) == [("temp", b"0.5")]
    for content, said in [(b"{", "not valid JSON"), ("{}".encode("utf-16"), "UTF-8")]:
        path.write_bytes(content)
        with pytest.raises(reins.InputError, match=said):
            reins.preset(path)
    with pytest.raises(reins.InputError, match="the presets are clean-endings"):
        reins.preset("clean")


def test_lists_as_users_keep_them(tmp_path):
    path = tmp_path / "list.txt"
    for content in ["\ufeffdelve\r\n\r\n a tapestry \r\n", '[["delve", 0.1], ["a tapestry", 0.2]]']:
        path.write_text(content, newline="")
        assert reins.read_list(path) == ["delve", "a tapestry"]
    path.write_text("a(b")
    with pytest.raises(reins.InputError, match=r"list\.txt"):
        reins.read_list(path, patterns=True)


def test_a_grammar_holds_sampling_and_proposals():
    rules = reins.Rules(VOCAB, grammar='root ::= ("ab" | "c"){9} "."', banned_regex=["cc"])
    text = drive(reins.Generation(rules, seed=1, max_tokens=14), toy)[0]
    assert re.fullmatch(r"(ab|c)+\.?", text) and "cc" not in text
    assert reins.Generation(rules).propose([], np.eye(len(VOCAB), dtype="f")[DOT] * 99).token != DOT
    assert reins.check(VOCAB, grammar="root ::= (")[0].is_error


def test_explain():
    rules = reins.Rules(VOCAB, rules='after "b": temp = 0.25')
    events = reins.explain(rules, "a b c")
    assert events == reins.explain(rules, [A, SPACE, B, SPACE, C])
    assert [event["params"].get("temp") for event in events if "params" in event][::5] == [
        None,
        0.25,
    ]
    assert events[-1]["event"] == "next"


def test_rules_and_their_vocabulary_survive_pickling():
    rules = reins.Rules(
        VOCAB, banned_regex=["ab"], grammar="root ::= [abc]+", seed=4, max_tokens=30
    )
    sent = pickle.loads(pickle.dumps(rules))
    assert (sent.vocab.special, sent.vocab.end) == (VOCAB.special, VOCAB.end)
    assert drive(reins.Generation(sent), toy)[1] == drive(reins.Generation(rules), toy)[1]
