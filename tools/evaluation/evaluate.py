"""Measures on a real model what the repetition penalties and the bans do to its text."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import bans
import loops
import plots
from harness import ROOT, BenchmarkError, positive, read_bans, serving
from writer import Writer


def show(rows: Sequence[Sequence[str]], path: Path) -> None:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    path.write_text(text, encoding="utf-8")
    print(f"\n{text}")


def evaluate(args: argparse.Namespace) -> None:
    def serve(slots: int) -> list[str]:
        flags = ["-m", args.model, "-t", args.threads, "-np", slots]
        return [*map(str, [args.reins, "serve", *flags, "-c", slots * (args.tokens + 128)])]

    lists = [read_bans(path) for path in args.ban_list or [ROOT / "examples/stock-phrases.txt"]]
    args.out.mkdir(parents=True, exist_ok=True)
    if args.only != "bans":
        with serving("reins", serve(loops.SLOTS)) as url:
            looped = loops.run(Writer(url, args.tokens), args.seeds)
        show(loops.table(looped), args.out / "loops.md")
        plots.draw_loops(looped, args.out / "loops.png")
    if args.only != "loops":
        with serving("reins", serve(1)) as url:
            banned = bans.run(Writer(url, args.tokens), args.seeds, lists)
        show(bans.table(banned), args.out / "bans.md")
        plots.draw_bans(banned, args.out / "bans.png")
    print(f"The tables and plots are in {args.out}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reins", type=Path, default=ROOT / "build/reins")
    parser.add_argument("--model", type=Path, default=ROOT / ".deps/models/default.gguf")
    parser.add_argument("--out", type=Path, default=ROOT / "build/evaluation")
    parser.add_argument("--threads", type=positive, default=min(os.cpu_count() or 1, 8))
    parser.add_argument("--tokens", type=positive, default=192, help="in each text")
    parser.add_argument(
        "--seeds", type=positive, default=3, help="for a prompt; one for tuning gets a third"
    )
    parser.add_argument("--ban-list", type=Path, action="append", help="may be repeated")
    parser.add_argument("--only", choices=["loops", "bans"])
    try:
        evaluate(parser.parse_args())
    except (BenchmarkError, OSError) as error:
        sys.exit(f"evaluate: {error}")


if __name__ == "__main__":
    main()
