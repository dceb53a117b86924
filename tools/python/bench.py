"""What Reins costs in `transformers`, beside the model's own `generate`.

In each round every contender writes after the same prompt, in an order that rotates.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from harness import SCRIPT, median_ratio, positive, read_bans, rotated, unmatched_bans, verdict

import reins
import reins.transformers

OPENINGS = (
    "The letter had lain unopened for a week. When Mara finally broke the seal, she",
    "The ship's lights went out one by one. In the dark of the engine room, the captain",
    '"You were never meant to find this place," the old man said. He',
    "Rain drummed on the roof of the inn. By the fire, the stranger lowered her hood and",
)
OWN, PLAIN = "model.generate", "reins, no rules"
UNMATCHED, PROCESSOR = "reins, script and 50,000 bans", "model.generate, processor with the same"
BASELINES = {PLAIN: OWN, PROCESSOR: OWN}

Writer = Callable[[list[int], int], object]


@dataclass
class Meter:
    """Times a model's forward passes."""

    passes: int = 0
    seconds: float = 0

    def watch(self, model: Any) -> None:
        def before(*_: object) -> None:
            self.seconds -= time.perf_counter()

        def after(*_: object) -> None:
            self.seconds += time.perf_counter()
            self.passes += 1

        model.register_forward_pre_hook(before)
        model.register_forward_hook(after)


@dataclass
class Record:
    rates: list[float] = field(default_factory=list)
    outside_us: list[float] = field(default_factory=list)
    passes: int = 0


def writers(model: Any, vocab: reins.Vocab, args: argparse.Namespace) -> dict[str, Writer]:
    def compiled(**rules: reins.Option) -> reins.Rules:
        return reins.Rules(vocab, max_tokens=args.tokens, ignore_eos=True, **rules)

    def in_reins(rules: reins.Rules, prompt: list[int], seed: int) -> object:
        return reins.transformers.generate(model, rules, prompt, seed=seed)

    def in_host(prompt: list[int], **settings: object) -> object:
        tokens = torch.tensor([prompt])
        lengths = {"min_new_tokens": args.tokens, "max_new_tokens": args.tokens}
        return model.generate(tokens, attention_mask=torch.ones_like(tokens), **lengths, **settings)

    def own(prompt: list[int], seed: int) -> object:
        torch.manual_seed(seed)
        return in_host(prompt, do_sample=True, temperature=0.8, top_k=40, top_p=0.95, min_p=0.05)

    unmatched = compiled(script=SCRIPT, banned_strings=unmatched_bans())

    def steered(prompt: list[int], seed: int) -> object:
        processor = reins.transformers.LogitsProcessor(unmatched, seed=seed)
        return in_host(prompt, do_sample=False, logits_processor=[processor])

    found: dict[str, Writer] = {
        OWN: own,
        PROCESSOR: steered,
        PLAIN: partial(in_reins, compiled()),
        UNMATCHED: partial(in_reins, unmatched),
    }
    for bans in map(read_bans, args.ban_list):
        found[f"reins, a list of {len(bans):,}"] = partial(in_reins, compiled(banned_strings=bans))
    return found


def measure(args: argparse.Namespace) -> dict[str, Record]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(args.model)
    model = transformers.AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    contenders = writers(model, reins.transformers.vocab_of(model, tokenizer), args)
    meter = Meter()
    meter.watch(model)
    contenders[OWN](tokenizer.encode(OPENINGS[0]), 0)  # untimed: pages the weights in
    records = {name: Record() for name in contenders}
    for turn in range(args.rounds):
        prompt = tokenizer.encode(OPENINGS[turn % len(OPENINGS)])
        for name in rotated(list(contenders), turn):
            meter.passes, meter.seconds = 0, 0
            began = time.perf_counter()
            contenders[name](prompt, turn)
            seconds = time.perf_counter() - began
            records[name].rates.append(args.tokens / seconds)
            records[name].outside_us.append(1e6 * (seconds - meter.seconds) / args.tokens)
            records[name].passes += meter.passes
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=positive, default=48, help="to generate in a turn")
    parser.add_argument("--rounds", type=positive, default=24)
    parser.add_argument("--ban-list", type=Path, action="append", default=[])
    args = parser.parse_args()
    records = measure(args)
    print(f"{args.model}, threads: {torch.get_num_threads()}")
    print(f"{'':40} tokens/s  µs outside the model  passes a token  median ratio")
    for name, record in records.items():
        line = f"{name:40}{statistics.median(record.rates):9.1f}"
        line += f"{statistics.median(record.outside_us):22.0f}"
        line += f"{record.passes / (args.rounds * args.tokens):16.3f}"
        if name != OWN:
            baseline = BASELINES.get(name, PLAIN)
            ratio = median_ratio(record.rates, records[baseline].rates)
            line += f"  to {baseline}: {verdict(ratio, 0.98 if name == UNMATCHED else None)}"
        print(line)


if __name__ == "__main__":
    main()
