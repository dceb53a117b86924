"""Does the loop guard leave as few near repeats as the penalties, for less damage?

A prompt loops if its text without a control does. Each penalty has a ladder of settings, from mild
to strong, and takes the mildest that meets the target on the tuning prompts that loop. Those
settings then meet on the test prompts that loop.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from measures import Estimate, estimate, exact_repetition, misspelling, near_repetition
from spellchecker import SpellChecker
from writer import NONE, Fields, Writer, Written, prompts

SLOTS = 32
TEMP = 0.5
LOOPS_FROM, TARGET = 5, 1  # per cent of near repeats
GUARD, DRY = "loop guard", "DRY"
LADDERS: Mapping[str, Sequence[Fields]] = {
    DRY: [
        {"dry_multiplier": strength, "dry_allowed_length": 1, "dry_sequence_breakers": "none"}
        for strength in (1.1, 1.3, 1.5, 2.5)
    ],
    "seqrep": [
        {
            "seqrep_min_length": 2,
            "seqrep_tolerance": 1,
            "seqrep_merge": 2,
            "seqrep_length_penalty": strength,
        }
        for strength in (0.6, 0.9, 1.5)
    ],
    GUARD: [{"loop_guard": True}],  # as users get it
}

_DICTIONARY = frozenset(SpellChecker(language="en"))
MEASURES: Mapping[str, Callable[[Written], float]] = {
    "exact repeats, %": lambda written: 100 * exact_repetition(written.text),
    "near repeats, %": lambda written: 100 * near_repetition(written.text),
    "nats a token": lambda written: written.surprise,
    "misspelt, %": lambda written: 100 * misspelling(written.text, _DICTIONARY),
}
NEAR, DAMAGE = "near repeats, %", "nats a token"


class Trial(NamedTuple):
    fields: Fields
    texts: Mapping[str, Written]  # by prompt

    def values(self, measure: str) -> list[float]:
        return [*map(MEASURES[measure], self.texts.values())]

    def of(self, measure: str) -> Estimate:
        return estimate(self.values(measure))

    def minus(self, other: "Trial", measure: str) -> Estimate:
        pairs = zip(self.values(measure), other.values(measure), strict=True)
        return estimate([ours - theirs for ours, theirs in pairs])


Outcome = Mapping[int, Mapping[str, Trial]]  # by the replies' length, then by contender


def trial(writer: Writer, some: Sequence[str], fields: Fields) -> Trial:
    write = partial(writer.write, seed=0, fields={"temp": TEMP, **fields})
    with ThreadPoolExecutor(SLOTS) as pool:
        done = Trial(fields, dict(zip(some, pool.map(write, some), strict=True)))
    figures = (f"{done.of(name).mean:6.2f}" for name in MEASURES)
    print(f"{len(some)} of {writer.tokens} tokens:", *figures, fields, flush=True)
    return done


def _looping(writer: Writer, prompt_set: str, count: int) -> Trial:
    """Without a control, those of the set's first prompts that loop."""
    texts = trial(writer, prompts(prompt_set)[:count], {}).texts
    return Trial({}, {ask: one for ask, one in texts.items() if MEASURES[NEAR](one) >= LOOPS_FROM})


def tune(writer: Writer, count: int, names: Sequence[str]) -> dict[str, Fields]:
    """If no setting meets the target, the one that comes closest."""
    some = [*_looping(writer, "tuning", count).texts]

    def climb(ladder: Sequence[Fields]) -> Fields:
        if len(ladder) == 1:
            return ladder[0]
        near: list[float] = []
        for rung in ladder:
            near.append(trial(writer, some, rung).of(NEAR).mean)
            if near[-1] < TARGET:
                break
        return ladder[near.index(min(near))]

    return {name: climb(LADDERS[name]) for name in names}


def run(writer: Writer, count: int, tuned: Mapping[str, Fields]) -> dict[str, Trial]:
    plain = _looping(writer, "test", count)
    return {NONE: plain} | {name: trial(writer, [*plain.texts], tuned[name]) for name in tuned}


def table(outcome: Outcome) -> list[list[str]]:
    rows = [["tokens", "prompts", "control", *MEASURES, "settings"]]
    for tokens, trials in outcome.items():
        head = [str(tokens), str(len(trials[NONE].texts))]
        for name, one in trials.items():
            settings = ", ".join(f"{option} {value}" for option, value in one.fields.items())
            rows.append([*head, name, *(str(one.of(measure)) for measure in MEASURES), settings])
        differences = (trials[GUARD].minus(trials[DRY], measure) for measure in MEASURES)
        rows.append([*head, "guard less DRY", *map(str, differences), ""])
    return rows
