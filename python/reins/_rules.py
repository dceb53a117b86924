"""Rules, scripts, bans, stops and a grammar, compiled."""

from collections.abc import Iterable
from typing import NamedTuple

from reins import _core
from reins._errors import InputError
from reins._options import RULES, Option, Pairs, encode, split_grammar
from reins._vocab import Vocab


class Rules:
    """Options compiled for a vocabulary. They are immutable, and threads may share them.

    Options go by the names in docs/options.md. Those that aren't rules, such as `temp`, are the
    defaults of each generation. Where their order matters, give (name, value) pairs in `ordered`.
    """

    def __init__(
        self, vocab: Vocab, ordered: Iterable[tuple[str, Option]] = (), /, **options: Option
    ) -> None:
        self.vocab = vocab
        self._pairs = encode([*ordered, *options.items()])
        self._handle = _core.new_rules(vocab._handle, *split_grammar(self._pairs))
        self._settings = [(name, value) for name, value in self._pairs if name not in RULES]

    def __reduce__(self) -> tuple[type, tuple[Vocab, Pairs]]:
        return Rules, (self.vocab, self._pairs)


class Finding(NamedTuple):
    """An error, or else a likely mistake. `line` and `column` are 0 outside a script."""

    is_error: bool
    message: str
    line: int
    column: int


def check(
    vocab: Vocab | None = None, ordered: Iterable[tuple[str, Option]] = (), /, **options: Option
) -> list[Finding]:
    """What `reins check` finds. Without `vocab`, it leaves out what depends on the tokens."""
    findings = []

    def note(status: int, message: str, line: int, column: int) -> None:
        findings.append(Finding(status != 0, message, line, column))

    try:
        pairs, grammar = split_grammar(encode([*ordered, *options.items()]))
        if vocab is None:
            _core.check_options(pairs, note)
        else:
            _core.check_options(pairs, note, vocab._handle)
            Rules(vocab, grammar=grammar)
    except InputError as error:
        findings.append(Finding(True, error.message, error.line, error.column))
    return findings
