"""What does the loop guard cost a reply in which it finds no loop, in time and in delay?"""

import re
import statistics
from collections.abc import Sequence

from harness import rotated
from measures import estimate
from writer import Fields, Reply, Writer, prompts

Pair = tuple[Reply, Reply]  # without the guard, and with it


def run(writer: Writer, seeds: int) -> list[Pair]:
    contenders: list[Fields] = [{}, {"loop_guard": True}]
    pairs: list[Pair] = []
    for ask in prompts("stories"):
        for seed in range(seeds):
            messages = [{"role": "user", "content": ask}]
            replies = {
                index: writer.chat(messages, seed, contenders[index])
                for index in rotated(range(len(contenders)), len(pairs))
            }
            pairs.append((replies[0], replies[1]))
    return pairs


def table(pairs: Sequence[Pair]) -> list[list[str]]:
    calm = [(plain, ours) for plain, ours in pairs if ours.timings["rewind_n"] == 0]
    lost = [
        1 - plain.timings["predicted_ms"] / ours.timings["predicted_ms"] for plain, ours in calm
    ]
    added = [
        (ours.timings["control_ms"] - plain.timings["control_ms"]) / plain.timings["predicted_ms"]
        for plain, ours in calm
    ]
    held = [words for _, ours in pairs for words in ours.held]
    sentences = [each for plain, _ in pairs for each in re.split(r"[.!?]\W*\s", plain.text)[:-1]]
    return [
        ["measure", "value"],
        ["replies without a loop", f"{len(calm)} of {len(pairs)}"],
        ["of those, the same text", str(sum(plain.text == ours.text for plain, ours in calm))],
        ["throughput lost, %", str(estimate([100 * share for share in lost]))],
        ["time added to the controls, % of the reply's", str(estimate([100 * x for x in added]))],
        ["words held: mean, most", f"{statistics.fmean(held):.1f}, {max(held)}"],
        ["words in a sentence", f"{statistics.fmean(len(one.split()) for one in sentences):.1f}"],
    ]
