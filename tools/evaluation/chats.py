"""Do the bans on reuse stop a long chat from repeating itself, and what do they cost?

A scripted user talks to a character for 30 turns. The contenders take turns, one request at a time,
so that a busy moment hits all alike.
"""

import json
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harness import rotated
from measures import (
    OPENING_WORDS,
    RUN_WORDS,
    count_names,
    estimate,
    reused_openings,
    reused_runs,
)
from writer import NONE, Fields, Reply, Writer

REPLY_TOKENS = 60
BANS = {"ban_reuse_words": RUN_WORDS, "ban_reuse_opening": OPENING_WORDS}


class Chat(NamedTuple):
    names: Sequence[str]
    given: Sequence[str]  # the system prompt, and the user's turns
    replies: list[Reply]

    def texts(self) -> list[str]:
        return [reply.text for reply in self.replies]

    def tokens_a_second(self) -> float:
        tokens = sum(reply.timings["predicted_n"] for reply in self.replies)
        return 1000 * tokens / sum(reply.timings["predicted_ms"] for reply in self.replies)

    def go_on(self, writer: Writer, fields: Fields) -> None:
        system, *turns = self.given
        messages = [{"role": "system", "content": system}]
        for turn, reply in zip(turns, [*self.texts(), ""], strict=False):
            messages += [{"role": "user", "content": turn}, {"role": "assistant", "content": reply}]
        self.replies.append(writer.chat(messages[:-1], len(self.replies), fields))


def new_chats(chat_set: str) -> list[Chat]:
    path = Path(__file__).parent / "prompts/chats.json"
    script = json.loads(path.read_text(encoding="utf-8"))[chat_set]
    chats = []
    for name, user, trade in script["characters"]:
        system = (
            f"You are {name}, {trade}. You are talking to {user}. "
            f"Stay in character, call {user} by name, and answer in two or three sentences."
        )
        chats.append(Chat([*name.split(), user], [system, *script["turns"]], []))
    return chats


def run(writer: Writer, chat_set: str, contenders: Mapping[str, Fields]) -> dict[str, list[Chat]]:
    outcome = {name: new_chats(chat_set) for name in contenders}
    for index, first in enumerate(outcome[NONE]):
        for turn in range(len(first.given) - 1):
            for name in rotated(list(contenders), turn):
                slot = {"id_slot": list(contenders).index(name)}
                outcome[name][index].go_on(writer, {**slot, **contenders[name]})
        print(f"{chat_set}: chat {index + 1} of {len(outcome[NONE])}", flush=True)
    return outcome


def _row(chats: Sequence[Chat], plain: Sequence[Chat]) -> list[str]:
    replies = [(reply, chat.names) for chat in chats for reply in chat.replies]
    counts = [count_names(reply.text, names) for reply, names in replies]
    held = [words for reply, _ in replies for words in reply.held]
    lost = [
        100 * (1 - ours.tokens_a_second() / theirs.tokens_a_second())
        for ours, theirs in zip(chats, plain, strict=True)
    ]
    kept = sum(reply.timings["predicted_n"] for reply, _ in replies)
    return [
        str(estimate([100 * reused_openings(chat.texts()) for chat in chats])),
        str(estimate([100 * reused_runs(chat.texts(), chat.given) for chat in chats])),
        f"{sum(intact for intact, _ in counts)}, {sum(mangled for _, mangled in counts)}",
        str(estimate([statistics.fmean(one.surprise for one in chat.replies) for chat in chats])),
        f"{100 * (1 - kept / len(held)):.1f}",
        str(estimate(lost)),
        f"{statistics.fmean(held):.1f}, {max(held)}",
    ]


def table(outcome: Mapping[str, Sequence[Chat]]) -> list[list[str]]:
    head = ["", "reused openings, %", "reused runs, %", "names intact, mangled", "nats a token"]
    head += ["tokens taken back, %", "throughput lost, %", "words held: mean, most"]
    return [head] + [[name, *_row(chats, outcome[NONE])] for name, chats in outcome.items()]
