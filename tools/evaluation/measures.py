"""Counts on a finished text. They read words, and know nothing of tokens or of seqrep's matcher."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Container, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

EXACT_WORDS = 8
NEAR_WORDS, NEAR_SHARED = 12, 9


class Estimate(NamedTuple):
    mean: float
    margin: float  # of a 95% interval

    def __str__(self) -> str:
        return f"{self.mean:.2f} ± {self.margin:.2f}"


def estimate(values: Sequence[float]) -> Estimate:
    """From independent values. The seeds of one prompt are not, so average those first."""
    spread = statistics.stdev(values) / math.sqrt(len(values))
    # Student's t for this many values, by the first two terms of its series.
    return Estimate(statistics.fmean(values), (1.96 + 2.4 / (len(values) - 1)) * spread)


def wilson_interval(hits: int, count: int) -> tuple[float, float]:
    """The 95% interval of a share, which also holds near 0 and 1."""
    z = 1.96
    spread = z * math.sqrt(hits * (count - hits) / count + z * z / 4)
    centre, total = hits + z * z / 2, count + z * z
    return (centre - spread) / total, (centre + spread) / total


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


# ---- Across the replies of a chat ----

RUN_WORDS, OPENING_WORDS = 5, 3


def spoken_words(text: str) -> list[str]:
    """As a reader counts them: "don't" and "well-kept" are one each."""
    return re.findall(r"\w+(?:['-]\w+)*", text.casefold().replace("’", "'"))


def reused_runs(replies: Sequence[str], given: Sequence[str]) -> float:
    """The share of runs of words that an earlier reply has, and none of the `given` texts."""
    spared = {run for text in given for run in _windows(spoken_words(text), RUN_WORDS)}
    seen: set[tuple[str, ...]] = set()
    reused = total = 0
    for reply in replies:
        runs = _windows(spoken_words(reply), RUN_WORDS)
        reused += sum(run in seen and run not in spared for run in runs)
        total += len(runs)
        seen.update(runs)
    return reused / total if total else 0


def reused_openings(replies: Sequence[str]) -> float:
    """The share of replies that open as an earlier one did."""
    openings = [tuple(spoken_words(reply)[:OPENING_WORDS]) for reply in replies]
    return 1 - len(set(openings)) / len(openings)


def count_names(text: str, names: Sequence[str]) -> tuple[int, int]:
    """How often the names stand intact, and how many other words start as one and are much like it.

    The text's last word may be cut short, and doesn't count.
    """
    words = re.findall(r"\b[A-Z]\w+(?=\W)", text)
    mangled = [
        word
        for word in words
        if word not in names
        and any(
            word[:4] == name[:4] and SequenceMatcher(a=word, b=name).ratio() >= 0.6
            for name in names
        )
    ]
    return sum(word in names for word in words), len(mangled)
