"""Times `reins serve` beside llama-server on JSON, tool calls, an agent's loop and prose.

Each of llama-server's settings runs once. The fastest then takes turns with Reins's defaults. Every
turn has a new server, which gets the requests one after another.
"""

import argparse
import json
import statistics
import sys
from typing import NamedTuple

from harness import (
    DIRECT,
    BenchmarkError,
    common_parser,
    median_ratio,
    request,
    rotated,
    serving,
    verdict,
)
from workloads import TEMPLATE, WORKLOADS

SETTINGS = [
    "--spec-type none",
    "--spec-type ngram-mod",
    "--spec-type ngram-mod --spec-ngram-mod-n-match 6 --spec-ngram-mod-n-min 1 "
    "--spec-ngram-mod-n-max 8",
    "--spec-type ngram-mod --spec-ngram-mod-n-match 3 --spec-ngram-mod-n-min 1 "
    "--spec-ngram-mod-n-max 4",
    "--spec-type ngram-simple --spec-ngram-simple-size-n 4 --spec-ngram-simple-size-m 8",
]
SPEED_TARGETS = {"json": 1.5, "tools": 1.5, "agent": 1.3, "prose": 0.98}
PER_PASS_TARGETS = {"json": 2.5, "tools": 2.5}


class Score(NamedTuple):
    per_pass: float
    per_second: float


def measure(args: argparse.Namespace, kind: str, setting: str | None) -> Score:
    """Of Reins, if there is no setting. The prompt's pass and its token aren't counted."""
    command = [str(args.server), *setting.split()] if setting else [str(args.reins), "serve"]
    command += ["-m", str(args.model), "-t", str(args.threads), "-c", "2048", "-np", "1"]
    command += ["-b", "2048", "-ub", "2048", "--metrics", "--jinja", "--chat-template", TEMPLATE]
    tokens = ms = 0
    with serving(command[0], command) as url:
        for body in WORKLOADS[kind]:
            sent = body | {"temperature": args.temperature, "max_tokens": args.tokens}
            timings = request(f"{url}/v1/chat/completions", json.dumps(sent).encode())["timings"]
            tokens += timings["predicted_n"] - 1
            ms += timings["predicted_ms"]
        with DIRECT.open(f"{url}/metrics") as response:
            series = dict(line.split() for line in map(bytes.decode, response) if line[0] != "#")
    passes = float(series["llamacpp:n_decode_total"]) - len(WORKLOADS[kind])
    return Score(tokens / passes, 1e3 * tokens / ms)


def compare(args: argparse.Namespace, kind: str) -> None:
    best = max(SETTINGS, key=lambda setting: measure(args, kind, setting).per_second)
    scores: dict[str | None, list[Score]] = {None: [], best: []}
    for turn in range(args.rounds):
        for setting in rotated(list(scores), turn):
            scores[setting].append(measure(args, kind, setting))
    ours, theirs = ([each.per_second for each in rounds] for rounds in scores.values())
    per_pass = [statistics.median(each.per_pass for each in rounds) for rounds in scores.values()]
    print(f"{kind}: llama-server is fastest with {best}")
    print(f"  its tokens a pass and a second  {per_pass[1]:5.2f}  {statistics.median(theirs):.0f}")
    print(f"  our tokens a pass               {verdict(per_pass[0], PER_PASS_TARGETS.get(kind))}")
    speed = verdict(median_ratio(ours, theirs), SPEED_TARGETS[kind])
    print(f"  our speed over its              {speed}")


def main() -> None:
    parser = common_parser(__doc__)
    parser.set_defaults(tokens=120)
    parser.add_argument("--temperature", type=float, default=0)
    parser.add_argument("--kind", action="append", choices=WORKLOADS, help="only this; repeatable")
    args = parser.parse_args()
    try:
        for kind in args.kind or WORKLOADS:
            compare(args, kind)
    except BenchmarkError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
