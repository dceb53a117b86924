"""The worker's side of a reply that may rewind.

vLLM can't take tokens back. So such a reply is a chain of requests, and its generation stays in the
worker between them, with its record of what the bans rejected. To rewind, the worker ends the
request. The caller then asks what stands, and submits that as the next prompt, which the prefix
cache mostly has. The caller shows only the text that the worker has released.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reins._generation import Finish, Generation, Part
from reins.vllm._penalties import Penalties


class News(NamedTuple):
    """What the caller learns of a session. Its fields are plain, since vLLM sends a list."""

    parts: list[tuple[Part, str]]
    tokens: list[int]  # that stand; empty until the request has ended
    finish: Finish | None
    rewinds: int
    error: str | None


class Session:
    def __init__(self, penalties: Penalties) -> None:
        self.error: str | None = None
        self._penalties = penalties
        self._prompt: list[int] = []
        self._generation: Generation | None = None
        self._tokens: list[int] = []
        self._finish: Finish | None = None
        self._submitted: list[int] = []  # those of them that the present request has as its prompt
        self._has_ended = False  # that request
        # Each with the number of the request's tokens that came before it was released.
        self._unsent: list[tuple[int, Part, str]] = []
        self._saved: tuple[Generation, list[int]] | None = None
        self._is_first_draw = True

    def note_added(self) -> None:
        """The runner has taken the request in, for the first time or after setting it aside."""
        self._is_first_draw = True

    def _guard_first_draw(self, generation: Generation, tokens: list[int]) -> Generation:
        """While a prompt is read in chunks, a runner asks after each, and keeps only the last
        answer. So that draw must be undone if the same place is asked about again."""
        if self._saved and self._saved[1] == tokens:
            self._tokens, self._finish, self._has_ended = list(tokens), None, False
            undone = len(tokens) - len(self._submitted)
            self._unsent = [each for each in self._unsent if each[0] < undone]
            generation = self._saved[0].copy()
        elif self._is_first_draw and tokens == self._tokens and not self._has_ended:
            self._saved = generation.copy(), tokens
        self._is_first_draw = False
        return generation

    def choose(
        self,
        start: Callable[[], tuple[Generation, list[int]]],
        output: NDArray[Any],
        logits: NDArray[np.float32],
    ) -> int | None:
        """The token after the request's `output`, or None to end the request."""
        if self._generation is None:
            self._generation, self._prompt = start()
        tokens = self._submitted + output.tolist()
        self._generation = self._guard_first_draw(self._generation, tokens)
        if self._has_ended or tokens != self._tokens:  # as after a wrong draft
            return None
        step = self._generation.sample(self._penalties.apply(logits, self._prompt, tokens))
        self._unsent += [(len(output), *each) for each in self._generation.release_parts()]
        self._tokens = tokens[: step.position] + ([] if step.token is None else [step.token])
        self._finish = step.finish
        self._has_ended = (
            step.finish is not None or self._tokens[:-1] != tokens or step.token is None
        )
        return None if self._has_ended else step.token

    def report(self, seen: int, has_ended: bool) -> News:
        """For a caller that has `seen` that many tokens of the request. Draws that it hasn't seen
        may yet be undone. After the request's end, the next goes on from the tokens that stand."""
        parts = [(part, text) for index, part, text in self._unsent if has_ended or index < seen]
        del self._unsent[: len(parts)]
        if not has_ended:
            return News(parts, [], None, 0, self.error)
        self._submitted, self._has_ended, self._saved = list(self._tokens), False, None
        rewinds = self._generation.stat("rewinds") if self._generation else 0
        return News(parts, self._tokens, self._finish, rewinds, self.error)


# Only the caller's own calls add to it, so a client's request can't.
SESSIONS: dict[str, Session] = {}


class WorkerExtension:
    """vLLM adds this class's methods to its workers, if `worker_extension_cls` names it."""

    def reins_open(self, penalties_of: dict[str, Sequence[float]]) -> None:
        SESSIONS.update({name: Session(Penalties(*each)) for name, each in penalties_of.items()})

    def reins_report(self, progress: dict[str, tuple[int, bool]]) -> dict[str, list[Any]]:
        return {name: list(SESSIONS[name].report(*each)) for name, each in progress.items()}

    def reins_close(self, names: list[str]) -> None:
        for name in names:
            SESSIONS.pop(name, None)
