"""Does seqrep leave fewer near repeats than the other penalties, for the same damage?

Each penalty tries the same number of settings on the tuning prompts. Its best is the one with the
fewest near repeats that does no more damage than DRY's usual setting. Those meet on other prompts.
"""

import statistics
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import NamedTuple

from measures import Estimate, estimate, exact_repetition, misspelling, near_repetition
from spellchecker import SpellChecker
from writer import Fields, Writer, Written, prompts

SLOTS = 16
SAMPLING = {"temp": 0.5}
USUAL_DRY = {"dry_multiplier": 0.8, "dry_allowed_length": 2}
_SEQREP: Sequence[tuple[int, Fields]] = [
    (1, {"seqrep_min_length": 5, "seqrep_length_penalty": 0.2}),
    (1, {"seqrep_min_length": 5, "seqrep_length_penalty": 0.35}),
    (2, {"seqrep_min_length": 6, "seqrep_length_penalty": 0.2}),
    (2, {"seqrep_min_length": 6, "seqrep_length_penalty": 0.35}),
    (2, {"seqrep_rewind_length": 12}),
    (3, {"seqrep_rewind_length": 13}),
    (3, {"seqrep_rewind_length": 15}),
    (4, {"seqrep_rewind_length": 16}),
]
GRIDS: Mapping[str, Sequence[Fields]] = {
    "repeat penalty": [
        {"repeat_penalty": penalty, "repeat_last_n": window}
        for penalty, window in product((1.02, 1.03, 1.05, 1.1), (64, 256))
    ],
    "DRY": [
        {"dry_multiplier": multiplier, "dry_allowed_length": length, **breakers}
        for (multiplier, length), breakers in product(
            ((0.3, 1), (0.4, 2), (0.8, 2), (2, 3)), ({}, {"dry_sequence_breakers": "none"})
        )
    ],
    "seqrep": [{"seqrep_tolerance": most, "seqrep_merge": 2, **how} for most, how in _SEQREP],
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
    by_prompt: Mapping[str, Sequence[float]]  # each measure, as the mean over the seeds

    def of(self, measure: str) -> Estimate:
        return estimate(self.by_prompt[measure])

    def minus(self, other: "Trial", measure: str) -> Estimate:
        pairs = zip(self.by_prompt[measure], other.by_prompt[measure], strict=True)
        return estimate([ours - theirs for ours, theirs in pairs])


class Outcome(NamedTuple):
    tuning: Mapping[str, Sequence[Trial]]
    budget: float
    test: Mapping[str, Trial]


def trial(writer: Writer, prompt_set: str, seeds: int, fields: Fields) -> Trial:
    def write(job: tuple[str, int]) -> Written:
        return writer.write(*job, {**SAMPLING, **fields})

    with ThreadPoolExecutor(SLOTS) as pool:
        texts = list(pool.map(write, product(prompts(prompt_set), range(seeds))))
    groups = [texts[at : at + seeds] for at in range(0, len(texts), seeds)]
    done = Trial(
        fields,
        {
            name: [statistics.fmean(map(measure, group)) for group in groups]
            for name, measure in MEASURES.items()
        },
    )
    print(
        f"{prompt_set}:", *(f"{done.of(name).mean:6.2f}" for name in MEASURES), fields, flush=True
    )
    return done


def best(trials: Sequence[Trial], budget: float) -> Trial:
    """If none keeps to the budget, the one that comes closest."""
    return min(trials, key=lambda one: (max(one.of(DAMAGE).mean, budget), one.of(NEAR).mean))


def run(writer: Writer, seeds: int) -> Outcome:
    tuning = {
        name: [trial(writer, "tuning", max(1, seeds // 3), fields) for fields in grid]
        for name, grid in GRIDS.items()
    }
    [budget] = [one.of(DAMAGE).mean for one in tuning["DRY"] if one.fields == USUAL_DRY]
    chosen: dict[str, Fields] = {"none": {}}
    chosen |= {name: best(trials, budget).fields for name, trials in tuning.items()}
    test = {name: trial(writer, "test", seeds, fields) for name, fields in chosen.items()}
    return Outcome(tuning, budget, test)


def table(outcome: Outcome) -> list[list[str]]:
    def cell(figure: Estimate) -> str:
        return f"{figure.mean:.2f} ± {figure.margin:.2f}"

    rows = [["penalty", *MEASURES, "settings"]]
    for name, one in outcome.test.items():
        settings = ", ".join(f"{option} {value}" for option, value in one.fields.items())
        rows.append([name, *(cell(one.of(measure)) for measure in MEASURES), settings])
    seqrep, dry = outcome.test["seqrep"], outcome.test["DRY"]
    return [*rows, ["seqrep less DRY", *(cell(seqrep.minus(dry, each)) for each in MEASURES), ""]]
