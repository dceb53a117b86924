"""Measures on a real model what the controls against repetition, and the bans, do to its text."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import bans
import chats
import loops
import overhead
import plots
import tasks
from harness import ROOT, BenchmarkError, positive, read_bans, serving
from writer import NONE, Fields, Writer

SHORT, LONG = 192, 1000
# By the replies' length: how many prompts to tune on and to test on, and who takes part.
CONTESTS = {SHORT: (32, 48, [*loops.LADDERS]), LONG: (8, 16, [loops.DRY, loops.GUARD])}
CHAT_CONTEXT = 4096


def show(rows: Sequence[Sequence[str]], path: Path) -> None:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    path.write_text(text, encoding="utf-8")
    print(f"\n{text}")


@contextmanager
def writing(args: argparse.Namespace, slots: int, tokens: int, *more: object) -> Iterator[Writer]:
    flags = ["-m", args.model, "-t", args.threads, "-np", slots, "-c", slots * (tokens + 256)]
    with serving("reins", [*map(str, [args.reins, "serve", *flags, *more])]) as url:
        yield Writer(url, tokens)


def tuned(args: argparse.Namespace, tokens: int) -> dict[str, Fields]:
    """Several parts need these settings, so they are kept beside the results."""
    path = args.out / f"tuned-{args.model.stem}-{tokens}.json"
    if not path.exists():
        count, _, names = CONTESTS[tokens]
        with writing(args, min(count, loops.SLOTS), tokens) as writer:
            path.write_text(json.dumps(loops.tune(writer, count, names)), encoding="utf-8")
    return dict(json.loads(path.read_text(encoding="utf-8")))


def measure_loops(args: argparse.Namespace) -> None:
    outcome = {}
    for tokens, (_, count, _) in CONTESTS.items():
        settings = tuned(args, tokens)
        with writing(args, min(count, loops.SLOTS), tokens) as writer:
            outcome[tokens] = loops.run(writer, count, settings)
        show(loops.table(outcome), args.out / "loops.md")
    plots.draw_loops(outcome, args.out / "loops.png")


def measure_tasks(args: argparse.Namespace) -> None:
    contenders = {NONE: {}, **tuned(args, SHORT)}
    # Without that flag, a greedy answer can change with the requests that share its batch.
    with writing(args, tasks.CLIENTS, tasks.ANSWER_TOKENS, "--reproducible") as writer:
        show(tasks.table(tasks.run(writer, "test", contenders)), args.out / "tasks.md")


def measure_chats(args: argparse.Namespace) -> None:
    contenders = {NONE: {}, loops.DRY: tuned(args, SHORT)[loops.DRY], "bans on reuse": chats.BANS}
    with writing(args, len(contenders), CHAT_CONTEXT) as writer:
        outcome = chats.run(Writer(writer.url, chats.REPLY_TOKENS), "test", contenders)
    show(chats.table(outcome), args.out / "chats.md")


def measure_overhead(args: argparse.Namespace) -> None:
    with writing(args, 1, args.tokens) as writer:
        show(overhead.table(overhead.run(writer, args.seeds)), args.out / "overhead.md")


def measure_bans(args: argparse.Namespace) -> None:
    lists = [read_bans(path) for path in args.ban_list or [ROOT / "examples/stock-phrases.txt"]]
    with writing(args, 1, args.tokens) as writer:
        banned = bans.run(writer, args.seeds, lists)
    show(bans.table(banned), args.out / "bans.md")
    plots.draw_bans(banned, args.out / "bans.png")


PARTS = {
    "loops": measure_loops,
    "tasks": measure_tasks,
    "chats": measure_chats,
    "overhead": measure_overhead,
    "bans": measure_bans,
}


def evaluate(args: argparse.Namespace) -> None:
    args.out.mkdir(parents=True, exist_ok=True)
    for part in args.only or PARTS:
        PARTS[part](args)
    print(f"The tables and plots are in {args.out}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reins", type=Path, default=ROOT / "build/reins")
    parser.add_argument("--model", type=Path, default=ROOT / ".deps/models/default.gguf")
    parser.add_argument("--out", type=Path, default=ROOT / "build/evaluation")
    parser.add_argument("--threads", type=positive, default=min(os.cpu_count() or 1, 8))
    parser.add_argument("--tokens", type=positive, default=SHORT, help="for overhead and bans")
    parser.add_argument("--seeds", type=positive, default=3, help="for each prompt of those two")
    parser.add_argument("--ban-list", type=Path, action="append", help="may be repeated")
    parser.add_argument("--only", choices=PARTS, action="append", help="may be repeated")
    try:
        evaluate(parser.parse_args())
    except (BenchmarkError, OSError) as error:
        sys.exit(f"evaluate: {error}")


if __name__ == "__main__":
    main()
