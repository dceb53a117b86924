"""Texts from a running `reins serve`."""

import json
import re
import statistics
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from harness import DIRECT, request

Fields = Mapping[str, object]


def prompts(name: str) -> list[str]:
    return (Path(__file__).parent / f"prompts/{name}.txt").read_text(encoding="utf-8").splitlines()


class Written(NamedTuple):
    text: str
    surprise: float  # nats a token, by the model's logits before any control or sampler
    timings: Mapping[str, float]


class Writer(NamedTuple):
    url: str
    tokens: int

    def call(self, route: str, **body: object) -> Any:
        return request(self.url + route, json.dumps(body).encode())

    def write(self, prompt: str, seed: int, fields: Fields) -> Written:
        """All texts have the same length, so that nothing wins by stopping early."""
        fixed = {"n_predict": self.tokens, "ignore_eos": True, "n_probs": 1, "spec_type": "none"}
        reply = self.call("/completion", prompt=prompt, seed=seed, **{**fixed, **fields})
        logprobs = [token["logprob"] for token in reply["completion_probabilities"]]
        return Written(reply["content"], -statistics.fmean(logprobs), reply["timings"])

    def passes(self) -> int:
        """The forward passes so far."""
        with DIRECT.open(f"{self.url}/metrics") as page:
            [count] = re.findall(r"^llamacpp:n_decode_total (\d+)", page.read().decode(), re.M)
        return int(count)
