"""Compares Reins' drafting with llama-server's, on the same libllama, model and prompts.

First each n-gram setting of llama-server runs once. Then, for each kind of work, the fastest of
them takes turns with Reins, so that a busy moment of the machine hits them alike.
"""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from contenders import Contender, LlamaServer, Reins, Result, Setup
from harness import BenchmarkError, common_parser, rotated, verdict

HERE = Path(__file__).resolve().parent

# The prompts of a kind are prompts/KIND-*.txt.
KINDS = ("edit", "quote", "prose")

NONE = Reins("none")
AUTO = Reins("auto")
SWEEP = (
    LlamaServer("ngram-simple", (("size-n", 12), ("size-m", 48))),  # its defaults
    LlamaServer("ngram-simple", (("size-n", 4), ("size-m", 48))),
    LlamaServer("ngram-simple", (("size-n", 4), ("size-m", 8))),
    LlamaServer("ngram-map-k", (("size-n", 3), ("size-m", 32))),
    LlamaServer("ngram-map-k4v", (("size-n", 6), ("size-m", 4))),
    LlamaServer("ngram-mod", (("n-match", 6), ("n-min", 4), ("n-max", 64))),
)


@dataclass(frozen=True)
class Score:
    per_pass: float
    per_second: float
    texts: tuple[str, ...]

    @staticmethod
    def of(results: Sequence[Result]) -> "Score":
        tokens = sum(result.tokens for result in results)
        passes = sum(result.passes for result in results)
        if passes <= 0:
            raise BenchmarkError("the model ended its text at once, so there is nothing to time")
        seconds = sum(result.seconds for result in results)
        return Score(tokens / passes, tokens / seconds, tuple(result.text for result in results))

    @staticmethod
    def median(rounds: Sequence["Score"]) -> "Score":
        return Score(
            statistics.median(score.per_pass for score in rounds),
            statistics.median(score.per_second for score in rounds),
            rounds[0].texts,
        )


def measure(contender: Contender, setup: Setup, kind: str) -> Score:
    paths = sorted((HERE / "prompts").glob(f"{kind}-*.txt"))
    prompts = [path.read_text(encoding="utf-8").removesuffix("\n") for path in paths]
    return Score.of(contender.run(setup, prompts))


def print_row(name: str, score: Score, remark: str = "") -> None:
    row = f"  {name:<52} {score.per_pass:8.2f} {score.per_second:9.1f}  {remark}"
    print(row.rstrip(), flush=True)


def print_heading(title: str) -> None:
    print(f"\n{title:<54} {'a pass':>8} {'a second':>9}", flush=True)


def sweep(setup: Setup, kind: str) -> dict[Contender, Score]:
    print_heading(f"{kind}: tokens in the sweep")
    scores: dict[Contender, Score] = {}
    for server in SWEEP:
        scores[server] = measure(server, setup, kind)
        print_row(server.name, scores[server])
    return scores


def contest(
    setup: Setup, kind: str, contenders: Sequence[Contender], rounds: int
) -> dict[Contender, Score]:
    taken: dict[Contender, list[Score]] = {contender: [] for contender in contenders}
    for number in range(rounds):
        for contender in rotated(contenders, number):
            taken[contender].append(measure(contender, setup, kind))
    print_heading(f"{kind}: tokens, as the median of {rounds} rounds")
    for contender, scores in taken.items():
        speeds = [score.per_second for score in scores]
        same = all(score.texts == taken[NONE][0].texts for score in scores)
        remark = f"{min(speeds):.1f} to {max(speeds):.1f}{'' if same else '; another text'}"
        print_row(contender.name, Score.median(scores), remark)
    return {contender: Score.median(scores) for contender, scores in taken.items()}


def compare(setup: Setup, kind: str, rounds: int, others: Sequence[Contender]) -> list[str]:
    """Prints the tables for one kind of work, and returns the lines for its targets."""
    swept = sweep(setup, kind)
    fastest = max(swept, key=lambda server: swept[server].per_second)
    most_per_pass = max(score.per_pass for score in swept.values())
    scores = contest(setup, kind, [NONE, AUTO, *others, fastest], rounds)
    auto, server = scores[AUTO], scores[fastest]
    figures: list[tuple[str, float, float | None]] = [
        ("tokens a pass", auto.per_pass, 3 if kind == "edit" else None),
        (
            "tokens a pass, over the fastest llama-server's",
            auto.per_pass / server.per_pass,
            1.15 if kind == "edit" else None,
        ),
        (
            "tokens a pass, over the most of any llama-server",
            auto.per_pass / most_per_pass,
            1.15 if kind == "edit" else None,
        ),
        ("speed, over the fastest llama-server's", auto.per_second / server.per_second, 1),
        (
            "speed, over none's",
            auto.per_second / scores[NONE].per_second,
            0.98 if kind == "prose" else None,
        ),
    ]
    return [f"  {kind:<6}{what:<50} {verdict(value, target)}" for what, value, target in figures]


def read_arguments() -> argparse.Namespace:
    parser = common_parser(__doc__)
    parser.add_argument(
        "--seed", type=int, default=-1, help="with one, auto's draft lengths depend on no clock"
    )
    parser.add_argument("--kind", action="append", choices=KINDS, help="only this; repeatable")
    parser.add_argument(
        "--also", action="append", default=[], metavar="SPEC_TYPE", help="a further Reins drafter"
    )
    return parser.parse_args()


def main() -> None:
    args = read_arguments()
    setup = Setup(args.reins, args.server, args.model, args.threads, args.tokens, args.seed)
    others = [Reins(name) for name in dict.fromkeys(args.also) if Reins(name) not in (NONE, AUTO)]
    print(f"{setup.model.resolve().name}, greedy, threads: {setup.threads}, seed: {setup.seed}")
    try:
        lines = [
            line
            for kind in args.kind or KINDS
            for line in compare(setup, kind, args.rounds, others)
        ]
    except (BenchmarkError, OSError, subprocess.TimeoutExpired) as error:
        sys.exit(f"bench-speculation: {error}")
    print("\nreins auto", *lines, sep="\n")


if __name__ == "__main__":
    main()
