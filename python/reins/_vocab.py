"""What a model's tokens spell."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from reins import _core
from reins._arrays import Tokens, token_row
from reins._errors import InputError
from reins._pieces import read_pieces


def _encode(tokenizer: Any, text: bytes) -> Any:
    return tokenizer.encode(text.decode(errors="replace"), add_special_tokens=False)


class Vocab:
    """A model's tokens. It is immutable, and threads may share it.

    `pieces` has the bytes of each token, one for each logit. The tokens in `special` are markup,
    which scripts and stops see and bans don't. Those in `hidden` are also left out of the text, and
    those in `end` end the generation. `tokenize` spells a script's phrases as the model would, with
    special tokens recognised and none added. Without it they take the fewest tokens.
    """

    def __init__(
        self,
        pieces: Iterable[bytes],
        *,
        special: Iterable[int] = (),
        hidden: Iterable[int] = (),
        end: Iterable[int] = (),
        tokenize: Callable[[bytes], Tokens] | None = None,
    ) -> None:
        self._tokenize = tokenize
        self.pieces = tuple(pieces)
        self.end = frozenset(end)
        self.hidden = self.end.union(hidden)
        self.special = self.hidden.union(special)
        flags = [0] * len(self.pieces)
        for flag, tokens in [
            (_core.REINS_PIECE_SPECIAL, self.special),
            (_core.REINS_PIECE_HIDDEN, self.hidden),
            (_core.REINS_PIECE_END, self.end),
        ]:
            for token in tokens:
                if not 0 <= token < len(flags):
                    last = len(flags) - 1
                    raise InputError(f"there is no token {token}: the vocabulary ends at {last}")
                flags[token] |= flag
        self._handle = _core.new_vocab(
            list(zip(self.pieces, flags, strict=True)),
            None if tokenize is None else lambda text: token_row(tokenize(text)),
        )

    def __len__(self) -> int:
        return len(self.pieces)

    def __reduce__(self) -> tuple[Callable[..., "Vocab"], tuple[object, ...]]:
        kinds: dict[str, Any] = {"special": self.special, "hidden": self.hidden, "end": self.end}
        return partial(Vocab, tokenize=self._tokenize, **kinds), (self.pieces,)

    @classmethod
    def from_tokenizer(
        cls, tokenizer: Any, *, size: int | None = None, end: int | Iterable[int] | None = None
    ) -> "Vocab":
        """The vocabulary of a `transformers` tokenizer.

        `size` is the number of logits, where that isn't the tokenizer's length. `end` is what the
        host stops at, where that isn't the tokenizer's `eos_token_id`.
        """
        pieces, special, hidden = read_pieces(tokenizer, size)
        ends = tokenizer.eos_token_id if end is None else end
        return cls(
            pieces,
            special=special,
            hidden=hidden,
            end=() if ends is None else ends if isinstance(ends, Iterable) else [ends],
            tokenize=partial(_encode, tokenizer),
        )
