"""The plug-in's requests, in either of vLLM's model runners."""

import json

import numpy as np
import pytest
from hosting import random_logits
from serving_vllm import END, RULES, WIDTH, config, params_of, vocab

from reins.vllm import LogitsProcessor
from reins.vllm._requests import Model

NOTHING = np.empty(0, np.int32)


def written(model, params, count=12):
    request, tokens = model.request(params), NOTHING
    for _ in range(count):
        tokens = np.append(tokens, request.choose([5], tokens, random_logits(tokens, WIDTH)))
    return tokens.tolist()


@pytest.fixture(scope="module")
def model():
    return Model(config())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tmep": 1}, "unknown option"),
        ({"script": '("a" : )'}, "line 1, column"),
        ({"banned_regex": ["("]}, "pattern"),
        ({"temp": [1]}, "one value"),
        ("{", "not JSON"),
        (["temp"], "must be an object"),
    ],
)
def test_bad_options_are_refused_on_admission(options, message):
    with pytest.raises(ValueError, match=f"reins: .*{message}"):
        LogitsProcessor.validate_params(params_of(options))


def test_options_may_be_json_text(model):
    options = {**RULES, "seed": 1}
    tokens = written(model, params_of(json.dumps(options)))
    assert tokens == written(model, params_of(options))
    assert b" a walrus" in b"".join(vocab().pieces[token] for token in tokens)


def test_the_requests_own_settings_are_the_defaults(model):
    greedy = written(model, params_of({}, temperature=0))
    assert greedy[0] == random_logits([], WIDTH).argmax()
    assert written(model, params_of({"temp": 0}, temperature=2)) == greedy
    assert written(model, params_of({}, max_tokens=3, temperature=0))[:5] == [*greedy[:3], END, END]


def test_without_a_seed_requests_differ_and_ranks_agree():
    ranks = [Model(config()), Model(config())]
    first, second = ([written(rank, params_of({})) for _ in range(2)] for rank in ranks)
    assert first == second
    assert first[0] != first[1]


def test_rules_are_compiled_once(model):
    model.rules.cache_clear()
    for seed in range(3):
        written(model, params_of({**RULES, "seed": seed}), 1)
    assert model.rules.cache_info().misses == 1


def test_a_failure_ends_its_request(model):
    request = model.request(params_of({}))
    assert request.choose([5], NOTHING, np.full(WIDTH, np.nan, "f")) == END
    assert request.choose([5], NOTHING, random_logits([], WIDTH)) == END
