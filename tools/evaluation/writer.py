"""Texts from a running `reins serve`."""

import json
import re
import statistics
import urllib.request
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from harness import DIRECT, TIMEOUT_S, request

Fields = Mapping[str, object]
NONE = "none"  # the contender that has no control


def prompts(name: str) -> list[str]:
    return (Path(__file__).parent / f"prompts/{name}.txt").read_text(encoding="utf-8").splitlines()


class Written(NamedTuple):
    text: str
    surprise: float  # nats a token, by the model's logits before any control or sampler
    timings: Mapping[str, float]


class Reply(NamedTuple):
    text: str
    surprise: float
    timings: Mapping[str, float]
    held: Sequence[int]  # before each draw, the words that had been drawn and not yet sent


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

    def chat(self, messages: Sequence[Mapping[str, str]], seed: int, fields: Fields) -> Reply:
        """Streams it, with the trace, which tells what is drawn before it is sent."""
        fixed = {"max_tokens": self.tokens, "n_probs": 1, "spec_type": "none"}
        body = {
            "messages": messages,
            "seed": seed,
            "stream": True,
            "trace": True,
            **fixed,
            **fields,
        }
        asked = urllib.request.Request(f"{self.url}/v1/chat/completions", json.dumps(body).encode())
        with DIRECT.open(asked, timeout=TIMEOUT_S) as stream:
            chunks = [json.loads(line[6:]) for line in stream if line.startswith(b"data: {")]
        sent = ""
        tokens: list[Any] = []
        held = []
        for chunk in chunks:
            for event in chunk.get("trace", []):
                if event["event"] == "token":
                    del tokens[event["pos"] :]
                    drawn = "".join(token["text"] for token in tokens)
                    held.append(len(drawn[len(sent) :].split()))
                    tokens.append(event)
            sent += "".join(choice["delta"].get("content") or "" for choice in chunk["choices"])
        surprise = -statistics.fmean(token["logprob"] for token in tokens)
        return Reply(sent, surprise, chunks[-1]["timings"], held)

    def passes(self) -> int:
        """The forward passes so far."""
        with DIRECT.open(f"{self.url}/metrics") as page:
            [count] = re.findall(r"^llamacpp:n_decode_total (\d+)", page.read().decode(), re.M)
        return int(count)
