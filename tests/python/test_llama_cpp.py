"""reins.llama_cpp on the real model."""

import re

import llama_cpp
import numpy as np
import pytest
from hosting import ROOT, STORY, TWIST, alone
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding
from manual import python_example

import reins
from reins.llama_cpp import LogitsProcessor, vocab_of

BANS = ["once upon a time", "lighthouse", "of the"]


@pytest.fixture(scope="module")
def llama():
    path = ROOT / ".deps/models/default.gguf"
    return llama_cpp.Llama(str(path), n_ctx=256, n_threads=1, n_threads_batch=1, verbose=False)


@pytest.fixture(scope="module")
def vocab(llama):
    return vocab_of(llama)


def test_the_vocabulary(llama, vocab):
    text = " Naïve 日本語 🦭\n".encode() + b"-" * 200
    assert b"".join(vocab.pieces[token] for token in llama.tokenize(text, add_bos=False)) == text
    assert llama.token_eos() in vocab.end
    assert all(vocab.pieces[token] for token in vocab.hidden)
    assert not vocab.special & set(llama.tokenize(text, add_bos=False))


def test_a_chat_obeys_the_rules_and_ends_at_a_stop(llama, vocab):
    rules = reins.Rules(vocab, script=TWIST, banned_strings=BANS, stop="knocked", seed=1)
    reply = llama.create_chat_completion(
        STORY, max_tokens=150, logits_processor=[LogitsProcessor(llama, rules)]
    )["choices"][0]
    text = reply["message"]["content"]
    assert text.endswith(" Then a walrus knocked")
    assert not [ban for ban in BANS if ban in text.lower()]
    assert reply["finish_reason"] == "stop"


def test_it_chooses_as_a_generation_does_in_call_after_call(llama, vocab):
    rules = reins.Rules(vocab, banned_strings=BANS, seed=3, max_tokens=12, ignore_eos=True)
    processor, prompt = LogitsProcessor(llama, rules), "The keeper of"
    for temperature in [0, 5]:
        rows = []

        def note(_, scores, rows=rows):
            rows.append(scores.copy())
            return scores

        text = llama(
            prompt, max_tokens=30, temperature=temperature, logits_processor=[note, processor]
        )["choices"][0]["text"]
        tokens = alone(rules, lambda so_far, rows=rows: rows[len(so_far)])
        assert text == llama.detokenize(tokens).decode()
        prompt += f"{text} And then the"


def test_the_manuals_example(llama):
    names = {"llama": llama}
    exec(python_example("reins.llama_cpp"), names)
    assert names["reply"]["usage"]["completion_tokens"] > 0


def test_a_failure_ends_the_output(llama, vocab, caplog):
    processor = LogitsProcessor(llama, reins.Rules(vocab))
    broken = [lambda _, scores: np.full_like(scores, np.nan), processor]
    assert llama("The", logits_processor=broken)["choices"][0]["text"] == ""
    assert "NaN" in str(processor.error)
    assert "NaN" in caplog.text


def test_what_cant_work_is_refused(llama, vocab, monkeypatch):
    with pytest.raises(reins.InputError, match="rules are for 1 tokens"):
        LogitsProcessor(llama, reins.Rules(reins.Vocab([b"a"])))
    monkeypatch.setattr(llama, "draft_model", LlamaPromptLookupDecoding())
    with pytest.raises(reins.InputError, match="draft_model"):
        LogitsProcessor(llama, reins.Rules(vocab))


@pytest.mark.parametrize("options", [{"banned_strings": ["yes"]}, {"max_tokens": 1}])
def test_the_hosts_own_grammar_works_beside_it(llama, vocab, options):
    grammar = llama_cpp.LlamaGrammar.from_string('root ::= ("yes" | "no") ", " [0-9]')
    processor = LogitsProcessor(llama, reins.Rules(vocab, **options))
    reply = llama("Is water wet? Answer: ", grammar=grammar, logits_processor=[processor])
    wanted = "no" if "banned_strings" in options else "(yes|no)"
    assert re.fullmatch(wanted + ", [0-9]", reply["choices"][0]["text"])
