"""Does seqrep leave fewer near repeats than the other penalties, for the same damage?

Each penalty tries the same number of settings on the tuning prompts. DRY's best is the one with the
fewest near repeats that does no more damage than its usual setting, and another penalty's best may
do no more damage than that one. Those meet on other prompts.

A loop is likely text, so breaking one counts as damage. A lower temperature wins that back and
makes more loops. So there are two contests: at one temperature, and with a choice of them.
"""

import statistics
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from typing import NamedTuple

from measures import Estimate, estimate, exact_repetition, misspelling, near_repetition
from spellchecker import SpellChecker
from writer import Fields, Writer, Written, prompts

SLOTS = 16
USUAL_TEMP, LOW_TEMP = 0.5, 0.35
CONTESTS = {"one temperature": {USUAL_TEMP}, "either temperature": {USUAL_TEMP, LOW_TEMP}}
USUAL_DRY = {"dry_multiplier": 0.8, "dry_allowed_length": 2}
_SEQREP: Sequence[tuple[int, Fields]] = [
    (1, {"seqrep_min_length": 2, "seqrep_length_penalty": 0.25}),
    (1, {"seqrep_min_length": 2, "seqrep_length_penalty": 0.4}),
    (1, {"seqrep_min_length": 2, "seqrep_length_penalty": 0.6}),
    (3, {"seqrep_min_length": 5, "seqrep_length_penalty": 0.25}),
    (2, {"seqrep_min_length": 6, "seqrep_length_penalty": 0.35}),
    (3, {"seqrep_rewind_length": 13}),
]
GRIDS: Mapping[str, Sequence[Fields]] = {
    "repeat penalty": [
        {"repeat_penalty": penalty, "repeat_last_n": 256}
        for penalty in (1.02, 1.03, 1.04, 1.05, 1.07, 1.1)
    ],
    "DRY": [USUAL_DRY]
    + [
        {"dry_multiplier": strength, "dry_allowed_length": length, "dry_sequence_breakers": "none"}
        for strength, length in ((0.8, 2), (2, 2), (0.4, 1), (0.8, 1), (1.5, 1))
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
    unpenalised: Trial
    contests: Mapping[str, Mapping[str, Trial]]  # each penalty's best, on the test prompts


def trial(writer: Writer, prompt_set: str, seeds: int, fields: Fields) -> Trial:
    def write(job: tuple[str, int]) -> Written:
        return writer.write(*job, fields)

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


def entrants(tuning: Mapping[str, Sequence[Trial]], temps: Container[object]) -> dict[str, Fields]:
    allowed = {
        name: [one for one in trials if one.fields["temp"] in temps]
        for name, trials in tuning.items()
    }
    [usual] = [one for one in tuning["DRY"] if one.fields == {"temp": USUAL_TEMP, **USUAL_DRY}]
    budget = best(allowed["DRY"], usual.of(DAMAGE).mean).of(DAMAGE).mean
    return {name: best(trials, budget).fields for name, trials in allowed.items()}


def run(writer: Writer, seeds: int) -> Outcome:
    tuning = {
        name: [
            trial(writer, "tuning", max(1, seeds // 3), {"temp": temp, **fields})
            for temp, fields in product((USUAL_TEMP, LOW_TEMP), grid)
        ]
        for name, grid in GRIDS.items()
    }
    contests = {
        contest: {
            name: trial(writer, "test", seeds, fields)
            for name, fields in entrants(tuning, temps).items()
        }
        for contest, temps in CONTESTS.items()
    }
    return Outcome(tuning, trial(writer, "test", seeds, {"temp": USUAL_TEMP}), contests)


def table(outcome: Outcome) -> list[list[str]]:
    def cells(figure: Callable[[str], Estimate]) -> list[str]:
        return [f"{mean:.2f} ± {margin:.2f}" for mean, margin in map(figure, MEASURES)]

    def row(contest: str, name: str, one: Trial) -> list[str]:
        settings = ", ".join(f"{option} {value}" for option, value in one.fields.items())
        return [contest, name, *cells(one.of), settings]

    rows = [["contest", "penalty", *MEASURES, "settings"], row("", "none", outcome.unpenalised)]
    for contest, trials in outcome.contests.items():
        rows += [row(contest, *entry) for entry in trials.items()]
        difference = partial(trials["seqrep"].minus, trials["DRY"])
        rows.append([contest, "seqrep less DRY", *cells(difference), ""])
    return rows
