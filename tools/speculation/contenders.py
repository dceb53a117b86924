"""Runs prompts through Reins or llama-server, greedily, and reports each in the same terms."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from harness import TIMEOUT_S, BenchmarkError, request, serving

CONTEXT = 2048


@dataclass(frozen=True)
class Setup:
    reins: Path
    server: Path
    model: Path
    threads: int
    max_tokens: int
    seed: int

    def flags(self) -> list[str]:
        values = {"-m": self.model, "-t": self.threads, "-c": CONTEXT, "--seed": self.seed}
        return [str(word) for pair in values.items() for word in pair]


@dataclass(frozen=True)
class Result:
    """The prompt's pass yields the first token, so neither that nor its time is counted."""

    text: str
    tokens: int
    passes: int
    seconds: float


class Contender(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, setup: Setup, prompts: Sequence[str]) -> list[Result]: ...


@dataclass(frozen=True)
class Reins:
    spec_type: str

    @property
    def name(self) -> str:
        return f"reins {self.spec_type}"

    def run(self, setup: Setup, prompts: Sequence[str]) -> list[Result]:
        return [self._complete(setup, prompt) for prompt in prompts]

    def _complete(self, setup: Setup, prompt: str) -> Result:
        command = [str(setup.reins), "run", *setup.flags(), "--json", "--raw", "--no-escape"]
        command += ["--temp", "0", "-n", str(setup.max_tokens), "--spec-type", self.spec_type]
        done = subprocess.run(
            [*command, "-p", prompt], capture_output=True, text=True, timeout=TIMEOUT_S
        )
        if done.returncode != 0:
            raise BenchmarkError(f"{self.name} failed:\n{done.stderr}")
        reply = json.loads(done.stdout)
        return Result(
            reply["text"],
            len(reply["tokens"]) - 1,
            reply["stats"]["forward_passes"],
            reply["timings"]["generate_ms"] / 1000,
        )


@dataclass(frozen=True)
class LlamaServer:
    spec_type: str
    settings: tuple[tuple[str, int], ...]

    @property
    def name(self) -> str:
        values = " ".join(f"{key}={value}" for key, value in self.settings)
        return f"llama-server {self.spec_type} {values}"

    def run(self, setup: Setup, prompts: Sequence[str]) -> list[Result]:
        # A new server each time, or ngram-mod would draft from its answers in the round before.
        with serving(self.name, self._command(setup)) as url:
            return [self._complete(setup, url, prompt) for prompt in prompts]

    def _command(self, setup: Setup) -> list[str]:
        command = [str(setup.server), *setup.flags(), "--parallel", "1"]
        command += ["--spec-type", self.spec_type]
        for key, value in self.settings:
            command += [f"--spec-{self.spec_type}-{key}", str(value)]
        return command

    def _complete(self, setup: Setup, url: str, prompt: str) -> Result:
        body = {
            "prompt": prompt,
            "n_predict": setup.max_tokens,
            "temperature": 0,
            "cache_prompt": False,
        }
        reply = request(f"{url}/completion", json.dumps(body).encode())
        timings = reply["timings"]
        tokens = timings["predicted_n"] - 1
        # It doesn't count passes, but each yields its accepted tokens and one more.
        passes = tokens - timings.get("draft_n_accepted", 0)
        return Result(reply["content"], tokens, passes, timings["predicted_ms"] / 1000)
