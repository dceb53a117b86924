"""What the logits processors of `transformers` and llama-cpp-python share."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reins._errors import InputError
from reins._generation import Generation
from reins._options import Option
from reins._rules import Rules

SEEDS = 2**53


def variable_of_generate(name: str) -> Any:
    """That variable of the outermost `generate` among the callers that have it, or None.
    A host tells a processor nothing of the call that it serves, so this is the only way to know."""
    found, frame = None, inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "generate" and name in frame.f_code.co_varnames:
            is_hosts = frame.f_globals.get("__name__", "").startswith(
                ("transformers.", "llama_cpp.")
            )
            found = frame.f_locals.get(name) if is_hosts else found
        frame = frame.f_back
    return found


class Steering:
    """Chooses tokens for a host that shows its whole sequences, and never says when it starts anew.

    Within one job a host may go back or reorder its rows, but each sequence that it shows is the
    prompt and some of what it showed last, plus one token. Anything else is a new job's prompts.
    """

    def __init__(
        self, rules: Rules, settings: Mapping[str, Option], pad: int | None = None
    ) -> None:
        if not rules.vocab.end:
            raise InputError("the vocabulary has no end token, so Reins couldn't stop the host")
        Generation(rules, (), trace=None, **settings)  # Bad settings fail now, not inside the host.
        self._rules = rules
        self._settings = settings
        self._pad = pad
        self._generations: list[Generation] = []
        self._prompt_length = 0
        self._last: NDArray[Any] = np.empty((0, 0))

    def start_anew(self) -> None:
        """The next sequences are prompts, even if they look as if they went on from the last."""
        self._last = np.empty((0, 0))

    def choose(self, sequences: NDArray[Any], logits: NDArray[np.float32]) -> list[int]:
        """The token to force in each row."""
        if not self._goes_on(sequences):
            self._start(sequences)
        self._last = sequences.copy()
        chosen = []
        generated = sequences[:, self._prompt_length :]
        for generation, tokens, row in zip(self._generations, generated, logits, strict=True):
            token = generation.propose(tokens, row).token
            assert token is not None
            chosen.append(token)
        return chosen

    def _goes_on(self, sequences: NDArray[Any]) -> bool:
        rows, length = sequences.shape
        if rows != len(self._last) or not self._prompt_length < length <= self._last.shape[1] + 1:
            return False
        before, now = self._last[:, : length - 1], sequences[:, :-1].astype(self._last.dtype)
        return np.array_equal(before, now) or {*map(bytes, now)} <= {*map(bytes, before)}

    def _start(self, prompts: NDArray[Any]) -> None:
        settings = dict(self._settings)
        generations = []
        for prompt in prompts:
            padding = np.logical_and.accumulate(prompt == self._pad)
            generations.append(Generation(self._rules, prompt[~padding], trace=None, **settings))
            # Moved to the end, so that it also wins over an alias.
            settings.pop("seed", None)
            settings["seed"] = (generations[-1].stat("seed") + 1) % SEEDS
        self._generations, self._prompt_length = generations, prompts.shape[1]
