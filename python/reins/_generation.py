"""One sequence being written."""

import json
import struct
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

from reins import _core
from reins._arrays import Logits, Tokens, logits_row, token_row
from reins._options import Option, encode_settings
from reins._rules import Rules

Finish: TypeAlias = Literal["stop", "length", "dead_end", "cancelled"]
Part: TypeAlias = Literal["answer", "reasoning", "tag", "call"]
Trace: TypeAlias = Callable[[dict[str, Any]], object]

# In the order of reins_finish and reins_part.
_FINISHES: tuple[Finish | None, ...] = (None, "stop", "length", "dead_end", "cancelled")
_PARTS: tuple[Part, ...] = ("answer", "reasoning", "tag", "call")


class Step(NamedTuple):
    """Keep the first `position` generated tokens, then add `token` unless it is None."""

    position: int
    token: int | None
    finish: Finish | None


def _step(position: int, token: int, finish: int) -> Step:
    return Step(position, None if token < 0 else token, _FINISHES[finish])


class Generation:
    """A sequence that follows `prompt`, for one thread at a time.

    `settings` are any options but rules, and replace those that `rules` were given. `trace` gets
    each event of docs/reference/trace.md.
    """

    def __init__(
        self,
        rules: Rules,
        prompt: Tokens = (),
        /,
        *,
        trace: Trace | None = None,
        **settings: Option,
    ) -> None:
        self._handle = _core.new_generation(
            rules._handle,
            rules._settings + encode_settings(settings),
            token_row(prompt),
            None if trace is None else lambda event: trace(json.loads(event)),
        )

    def sample(self, logits: Logits) -> Step:
        """Chooses what follows. The logits are only read, and -inf masks a token."""
        return _step(*self._handle.sample(logits_row(logits)))

    def propose(self, tokens: Tokens, logits: Logits) -> Step:
        """In place of `sample`, for a host that can't rewind. `tokens` are all it has generated.

        It may refuse a proposal, go back or ask twice. After an ending, the token is an end token.
        """
        return _step(*self._handle.propose(token_row(tokens), logits_row(logits)))

    def release(self) -> str:
        """The text that has become safe to show since the last call. It is never taken back."""
        return "".join(text for _, text in self.release_parts())

    def release_parts(self) -> list[tuple[Part, str]]:
        """The same text, with the reasoning apart from the answer."""
        parts = []
        while (released := self._handle.release_part())[1]:
            parts.append((_PARTS[released[0]], released[1]))
        return parts

    def accept(self, token: int) -> None:
        """Adds a token that the host chose. Bans and stops don't judge it."""
        self._handle.accept(token)

    def rewind(self, position: int) -> None:
        """Takes back the tokens from `position` on, none of which may have been released."""
        self._handle.rewind(position)

    def cancel(self) -> None:
        """Ends the generation, and releases as much of the held text as the bans allow."""
        self._handle.cancel()

    @property
    def tokens(self) -> list[int]:
        """The generated tokens that stand, held ones included."""
        return memoryview(self._handle.packed_tokens()).cast("i").tolist()

    def choices(self, position: int) -> list[tuple[int, float]]:
        """With `n_probs`: (token, log-probability) of the one drawn there, then of the best."""
        return list(struct.iter_unpack("if", self._handle.packed_choices(position)))

    def stat(self, name: str) -> int:
        """A figure by name: "seed", "rewinds" or "released"."""
        figure = self._handle.stat(name)
        if figure < 0:
            raise KeyError(name)
        return figure

    def copy(self) -> "Generation":
        """A generation that goes on as this one would, without its trace."""
        twin = object.__new__(type(self))
        twin._handle = self._handle.copy()
        return twin

    __copy__ = copy


def explain(rules: Rules, text: str | Tokens, /, **settings: Option) -> list[dict[str, Any]]:
    """The trace of what the controls would do to this text, or these tokens, as `reins explain
    --json` gives it. The last event says what is in force for the next token."""
    if isinstance(text, str):
        text = memoryview(_core.spell(rules.vocab._handle, text.encode())).cast("i").tolist()
    events: list[dict[str, Any]] = []
    generation = Generation(rules, (), trace=events.append, **settings)
    for token in token_row(text).tolist():
        generation.accept(token)
    generation._handle.explain()
    return events
