"""What the tests in vLLM share: a configuration, requests, and what each must come to."""

from functools import cache

import numpy as np
import transformers
from hosting import MODEL, alone, random_logits
from vllm import SamplingParams
from vllm.config import DeviceConfig, ModelConfig, VllmConfig

import reins

WIDTH, END, LENGTH = 49152, 2, 24
RULES = {"script": '"e"\n(" a walrus" : 999)\n(-1: temp ~ 0.4)', "banned_regex": ["s\\W*t|n\\w"]}


@cache
def config():
    model = ModelConfig(MODEL, dtype="float32", max_model_len=128)
    return VllmConfig(model_config=model, device_config=DeviceConfig("cpu"))


@cache
def vocab():
    return reins.Vocab.from_tokenizer(transformers.AutoTokenizer.from_pretrained(MODEL))


@cache
def rules():
    return reins.Rules(vocab(), **RULES)


def params_of(options, **own):
    params = SamplingParams(extra_args=None if options is None else {"reins": options}, **own)
    params.update_from_generation_config({}, END)
    return params


class Client:
    """A request with a model of its own. One in four doesn't ask for Reins."""

    def __init__(self, number):
        self.number = number
        self.prompt = [100 + number] * (1 + number % 5)
        self.output = []
        self.steered = number % 4 != 0
        options = {**RULES, "penalty_repeat": 1.5} if self.steered else None
        self.params = params_of(options, seed=number, max_tokens=LENGTH, top_k=5, ignore_eos=True)
        settings = {"temp": 1, "top_k": 5, "top_p": 1, "min_p": 0, "ignore_eos": True}
        settings |= {"seed": number, "max_tokens": LENGTH, "penalty_repeat": 1.5}
        self.expected = alone(rules(), self.logits, self.prompt, **settings)

    def logits(self, tokens):
        logits = random_logits(tokens, WIDTH, self.number)
        logits[self.prompt[0]] = 7  # so that the penalty on the prompt shows
        return logits

    def take(self, row, tokens):
        """The token in the processed row that follows `tokens`."""
        if self.steered:
            assert np.isfinite(row).sum() == 1
        else:
            np.testing.assert_array_equal(row, self.logits(tokens))
        return int(row.argmax())

    def check(self):
        assert not self.steered or self.output == self.expected[: len(self.output)], self.number
