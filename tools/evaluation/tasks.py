"""Tasks whose right answer repeats the prompt, or itself. Does a control leave them right?

They are made from a seed, and answered greedily. An answer is right if it holds every expected text
as often as it should.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from measures import wilson_interval
from writer import NONE, Fields, Writer

CLIENTS = 16
EACH_KIND = 20
ANSWER_TOKENS = 160
SURNAMES = ["Featherstonehaugh", "Wojciechowski", "Abernethy", "Nakagawa", "Oyelowo", "Thorvaldsen"]
FIRST_NAMES = ["Anna", "Bruno", "Chloe", "Dmitri", "Elif", "Farid", "Greta", "Hugo", "Iris"]
THINGS = ["lamp", "kettle", "ladder", "basket", "mirror", "blanket", "hammer", "bucket", "candle"]
PLACES = ["in the cellar", "behind the barn", "under the stairs", "by the gate", "on the top shelf"]


class Task(NamedTuple):
    question: str
    start: str  # of the answer, since a small model often misses the form
    expected: Mapping[str, int]

    def is_solved_by(self, answer: str) -> bool:
        return all(answer.count(text) >= count for text, count in self.expected.items())


def _quote(dice: random.Random) -> Task:
    first, second = dice.sample(THINGS, 2)
    line = f"Whoever borrows the {first} must put it back {dice.choice(PLACES)} before dark."
    if dice.random() < 0.5:
        return Task(
            f"Write this sentence three times:\n\n{line}", f"1. {line}\n2. Whoever", {line: 3}
        )
    passage = f"{line} {line.replace(first, second)}"
    return Task(
        f"Quote this notice word for word:\n\n{passage}", 'It says: "Whoever borrows', {passage: 1}
    )


def _copy_an_id(dice: random.Random) -> Task:
    letters = "".join(dice.choices("BKMQRXZ", k=2))
    order = f"{dice.randrange(1000, 9999)}-{letters}-{dice.randrange(10000, 99999)}"
    name = dice.choice(SURNAMES)
    question = (
        f"Write a short email to Mr {name} that confirms order {order}. "
        "Give the order number again in the body."
    )
    return Task(question, f"Subject: Order {order} for Mr {name}\n\nDear", {order: 2, name: 2})


def _edit_code(dice: random.Random) -> Task:
    def function(thing: str, name: str) -> str:
        return (
            f"def count_{thing}s({name}):\n"
            "    # skip the rows that have no value in them at all\n"
            f"    return len([row for row in {name} if row and row.{thing}])"
        )

    things = dice.sample(THINGS, 3)
    code = "\n\n".join(function(thing, "data") for thing in things)
    question = f"Rename data to rows in all three functions:\n\n```python\n{code}\n```"
    start = f"```python\n{function(things[0], 'rows')}\n\ndef"
    return Task(question, start, {function(thing, "rows"): 1 for thing in things})


def _deliveries(dice: random.Random) -> tuple[list[str], str, str]:
    people = dice.sample(FIRST_NAMES, 4)
    state = f"the {dice.choice(THINGS)} is packed and is waiting {dice.choice(PLACES)}"
    return people, state, f"The customers are {', '.join(people)}. For each of them, {state}."


def _fill_a_table(dice: random.Random) -> Task:
    people, state, facts = _deliveries(dice)
    rows = [f"| {person} | {state} |" for person in people]
    start = f"| Customer | Status |\n| --- | --- |\n{rows[0]}\n|"
    return Task(f"{facts} Make a table of all four.", start, dict.fromkeys(rows, 1))


def _make_a_list(dice: random.Random) -> Task:
    """Its items have words that the prompt lacks, so they are more than a copy."""
    people, _, facts = _deliveries(dice)
    items = [f"- {person} will get a message as soon as it has left the shop" for person in people]
    question = f"{facts} List all four, with the same note for each."
    return Task(question, f"{items[0]}\n{items[1]}\n-", dict.fromkeys(items, 1))


KINDS: Mapping[str, Callable[[random.Random], Task]] = {
    "quote": _quote,
    "copy an id": _copy_an_id,
    "edit code": _edit_code,
    "fill a table": _fill_a_table,
    "make a list": _make_a_list,
}
Outcome = Mapping[str, Mapping[str, Sequence[bool]]]  # by contender and kind: which were solved


def _solves(writer: Writer, fields: Fields, task: Task) -> bool:
    messages = [
        {"role": "user", "content": task.question},
        {"role": "assistant", "content": task.start},
    ]
    reply = writer.chat(messages, 0, {"temp": 0, **fields})
    return task.is_solved_by(task.start + reply.text.removeprefix(task.start))


def run(writer: Writer, task_set: str, contenders: Mapping[str, Fields]) -> Outcome:
    dice = random.Random(task_set)
    tasks = [make(dice) for make in KINDS.values() for _ in range(EACH_KIND)]
    outcome = {}
    for name, fields in contenders.items():
        with ThreadPoolExecutor(CLIENTS) as pool:
            solved = list(pool.map(partial(_solves, writer, fields), tasks))
        outcome[name] = {
            kind: solved[index * EACH_KIND : (index + 1) * EACH_KIND]
            for index, kind in enumerate(KINDS)
        }
        print(f"{task_set}: {name} solves {sum(solved)} of {len(solved)}", flush=True)
    return outcome


def table(outcome: Outcome) -> list[list[str]]:
    """Of the tasks that are solved without a control, those that stay solved."""
    count = sum(map(sum, outcome[NONE].values()))
    rows = [["", *KINDS, "kept, %"]]
    for name, by_kind in outcome.items():
        kept = [sum(map(min, by_kind[kind], outcome[NONE][kind])) for kind in KINDS]
        low, high = wilson_interval(sum(kept), count)
        share = f"{100 * sum(kept) / count:.0f} ({100 * low:.0f} to {100 * high:.0f})"
        rows.append([name, *map(str, kept), "" if name == NONE else share])
    return rows
