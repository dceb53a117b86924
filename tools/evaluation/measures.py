"""Counts on a finished text. They read words, and know nothing of tokens or of seqrep's matcher."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

EXACT_WORDS = 8
NEAR_WORDS, NEAR_SHARED = 12, 9


class Estimate(NamedTuple):
    mean: float
    margin: float  # of a 95% interval


def estimate(values: Sequence[float]) -> Estimate:
    """From independent values. The seeds of one prompt are not, so average those first."""
    spread = statistics.stdev(values) / math.sqrt(len(values))
    # Student's t for this many values, by the first two terms of its series.
    return Estimate(statistics.fmean(values), (1.96 + 2.4 / (len(values) - 1)) * spread)


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _windows(words: Sequence[str], size: int) -> list[tuple[str, ...]]:
    return [tuple(words[at : at + size]) for at in range(len(words) - size + 1)]


def exact_repetition(text: str) -> float:
    """The share of windows of words that came before."""
    windows = _windows(words_of(text), EXACT_WORDS)
    return 1 - len(set(windows)) / len(windows) if windows else 0


def near_repetition(text: str) -> float:
    """The share of windows that have most of their words, in any order, in an earlier one."""
    bags = [
        {(word, nth) for word, count in Counter(window).items() for nth in range(count)}
        for window in _windows(words_of(text), NEAR_WORDS)
    ]
    repeats = sum(
        any(len(bag & earlier) >= NEAR_SHARED for earlier in bags[: max(0, at - NEAR_WORDS + 1)])
        for at, bag in enumerate(bags)
    )
    return repeats / len(bags) if bags else 0


def misspelling(text: str, dictionary: Container[str]) -> float:
    """The share of lower-case words that are unknown. The last may be cut short, and isn't one."""
    words = re.findall(r"(?<![\w'’])[a-z]+(?=[^\w'’])", text)
    return sum(word not in dictionary for word in words) / len(words) if words else 0


def leaks(text: str, bans: Sequence[str]) -> int:
    """How often the text holds a banned string."""

    def folded(piece: str) -> str:
        return piece.casefold().translate(str.maketrans("‘’“”", "''\"\""))

    return sum(map(folded(text).count, {*map(folded, bans)}))
