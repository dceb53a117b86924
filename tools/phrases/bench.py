"""How long does `reins phrases` take on a large log, and how much memory?

The log is in SillyTavern's format. Its words are drawn by Zipf's law, and half of its sentences
come from a stock, so that very many long phrases recur.
"""

import argparse
import itertools
import json
import random
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from harness import ROOT, positive

WORDS, STOCK_SENTENCES = 50_000, 20_000
SECONDS_MAX, GIGABYTES_MAX = 60, 2


def write_log(path: Path, size: int) -> None:
    dice = random.Random(1)
    words = ["".join(dice.choices("etaoinshrdlu", k=len(str(rank)) + 2)) for rank in range(WORDS)]
    weights = [*itertools.accumulate(1 / rank for rank in range(1, WORDS + 1))]

    def sentence() -> str:
        return " ".join(dice.choices(words, cum_weights=weights, k=dice.randint(5, 25))) + "."

    stock = [sentence() for _ in range(STOCK_SENTENCES)]
    with path.open("w", encoding="utf-8") as log:
        while log.tell() < size:
            reply = " ".join(dice.choice([sentence(), dice.choice(stock)]) for _ in range(10))
            print(json.dumps({"name": "Tom", "is_user": True, "mes": sentence()}), file=log)
            print(json.dumps({"name": "Ann", "is_user": False, "mes": reply}), file=log)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reins", type=Path, default=ROOT / "build/reins")
    parser.add_argument("--megabytes", type=positive, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "chat.jsonl"
        write_log(path, args.megabytes * 10**6)
        start = time.perf_counter()
        subprocess.run([args.reins, "phrases", path], stdout=subprocess.DEVNULL, check=True)
        seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 10**9
    print(f"{args.megabytes} MB: {seconds:.1f} s and {gigabytes:.2f} GB")
    print(f"The target for 100 MB is under {SECONDS_MAX} s and {GIGABYTES_MAX} GB.")


if __name__ == "__main__":
    main()
