"""10,000 requests, good and bad, from eight clients at once, on the scripted back end.

`make soak` runs this under ThreadSanitizer. REINS_SEED picks another mix, and
REINS_REQUESTS another number.
"""

import contextlib
import json
import os
import random
import socket
import struct
import subprocess
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import serve_scripted, wire

SEED = int(os.environ.get("REINS_SEED", "1"))
REQUESTS = int(os.environ.get("REINS_REQUESTS", "10000"))
CLIENTS = 8
SLOTS = 4
ROUNDS = 10
MIB = 1 << 20
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}. {% endfor %}assistant:"
CONTROLS = [
    {},
    {"script": ['(" dog ran" : 999)', '"."', "(-1: temp ~ 0.5)"]},
    {"banned_strings": ["the cat", "sat", "dog ran", *(f"never {i}" for i in range(500))]},
    {"banned_regex": [r"\b(on|and) \w+ "], "mirostat": 2},
    {"logit_bias": [[ord("q"), 4]], "stop": ["qq"]},
    {"grammar": 'root ::= (" cat" | " mat" | [a-f])+'},
    {"json_schema": {"type": "array", "items": {"enum": ["cat", "dog"]}}},
    {"dry_multiplier": 1, "seqrep_min_length": 3, "n_probs": 2},
]
ROUTES = ["/completion", "/v1/completions", "/v1/chat/completions"]


def some_request(number):
    """One of a few hundred, which share prompts, controls and seeds in every way."""
    dice = random.Random(number)
    path = dice.choice(ROUTES)
    text = dice.choice(["the cat", "the cat sat on the mat. " * 9, "dog"]) + dice.choice(["", "x"])
    asked = (
        {"messages": [{"role": "user", "content": text}]} if "chat" in path else {"prompt": text}
    )
    return path, asked | dice.choice(CONTROLS) | {"seed": dice.randrange(3), "max_tokens": 16}


def text_in(reply):
    if "choices" not in reply:
        return reply["content"]
    choice = reply["choices"][0]
    holder = choice.get("message") or choice.get("delta") or choice
    return holder.get("content") or holder.get("text") or ""


def hang_up(bare, dice):
    if dice.random() < 0.5:  # with a reset
        bare.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    bare.close()


class Visitor:
    """A client. Each method in BEHAVIOURS makes one request."""

    def __init__(self, server, alone, seed):
        self.server, self.alone, self.dice = server, alone, random.Random(seed)
        self.stalled = deque()

    def any_request(self):
        number = self.dice.randrange(len(self.alone))
        return *some_request(number), self.alone[number]

    def endless(self, **fields):
        path, body, _ = self.any_request()
        return wire(path, body | {"max_tokens": 1000, "ignore_eos": True} | fields)

    def asks(self):
        path, body, expected = self.any_request()
        assert text_in(self.server.post(path, body)) == expected, body

    def streams(self):
        path, body, expected = self.any_request()
        pieces = [text_in(event) for event in self.server.stream(path, body)]
        assert "".join(pieces) == expected, body

    def brings_rules_of_its_own(self):
        word = f"w{self.dice.random()}"
        fields = {"script": f'("{word}" : 999)', "banned_strings": [f"not {word}"], "n_predict": 30}
        assert self.server.post("/completion", {"prompt": "a"} | fields)["content"].startswith(word)

    def leaves_while_sending(self):
        whole = self.endless()
        hang_up(self.server.connect(whole[: self.dice.randrange(len(whole))]), self.dice)

    def leaves_before_the_reply(self):
        """While it waits, or while its long prompt is read."""
        fields = {"prompt": f"{self.dice.random()}" * 100, "stream": self.dice.random() < 0.5}
        hang_up(self.server.connect(self.endless(n=self.dice.randint(1, 3), **fields)), self.dice)

    def leaves_in_the_stream(self):
        bare = self.server.connect(self.endless(stream=True, trace=self.dice.random() < 0.5))
        assert bare.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        bare.recv(self.dice.randrange(1, 600), socket.MSG_WAITALL)
        hang_up(bare, self.dice)

    def stalls(self):
        """In its request, or in a stream of megabytes. It leaves much later."""
        whole = self.endless(stream=True, n_probs=100, max_tokens=300)
        self.stalled.append(self.server.connect(whole[: self.dice.choice([None, 20, -5])]))
        if len(self.stalled) > 2:
            hang_up(self.stalled.popleft(), self.dice)

    def sends_broken_json(self):
        path, body, _ = self.any_request()
        text = json.dumps(body).encode()
        cut = self.dice.randrange(len(text))
        broken = self.dice.choice([text[:cut], text[:cut] + b"\xff" + text[cut:], b"[" * 5000])
        assert "JSON" in self.server.refusal(path, broken)

    def sends_a_bad_field(self):
        path, body, _ = self.any_request()
        bad = [{"script": "(("}, {"banned_regex": ["("]}, {"top_p": "x"}, {"grammar": "a"}]
        self.server.refusal(path, body | {"json_schema": None} | self.dice.choice(bad))

    def announces_too_much(self):
        with self.server.connect(wire("/completion", b"", length=1 << 30)) as bare:
            assert bare.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 413"

    def sends_too_much(self):
        """In chunks, so that the server learns it late."""
        self.server.refusal("/completion", (b" " * MIB for _ in range(33)), 413)

    def looks_around(self):
        path = self.dice.choice(["/slots", "/metrics", "/props", "/health", "/v1/models"])
        assert self.server.request(path).status == 200

    def inspects(self):
        body = {"text": " the cat sat", "content": "a"} | self.dice.choice(CONTROLS)
        self.server.post(self.dice.choice(["/reins/check", "/reins/explain", "/tokenize"]), body)

    def visit(self, count):
        chosen = self.dice.choices(list(BEHAVIOURS), list(BEHAVIOURS.values()), k=count)
        for behaviour in chosen:
            behaviour(self)
        while self.stalled:
            hang_up(self.stalled.pop(), self.dice)
        return Counter(behaviour.__name__ for behaviour in chosen)


BEHAVIOURS = {
    Visitor.asks: 250,
    Visitor.streams: 250,
    Visitor.brings_rules_of_its_own: 60,
    Visitor.leaves_while_sending: 60,
    Visitor.leaves_before_the_reply: 80,
    Visitor.leaves_in_the_stream: 80,
    Visitor.stalls: 15,
    Visitor.sends_broken_json: 60,
    Visitor.sends_a_bad_field: 40,
    Visitor.announces_too_much: 20,
    Visitor.sends_too_much: 3,
    Visitor.looks_around: 50,
    Visitor.inspects: 32,
}


def resident_mib(server):
    listed = subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)])
    return int(listed) / 1024


@pytest.mark.parametrize(("kind", "unified"), [("plain", 0), ("hybrid", 1)])
def test_a_crowd_leaves_no_mark(kind, unified):
    print(f"REINS_SEED={SEED}")
    options = {"parallel": SLOTS, "kv_unified": unified, "chat_template": TEMPLATE}
    with serve_scripted(kind, max_waiting=1000, **options) as server:
        requests = [some_request(number) for number in range(300)]
        alone = [text_in(server.post(path, body)) for path, body in requests]
        assert len(set(alone)) > 100
        done, memory = Counter(), []
        for turn in range(ROUNDS):
            crowd = [Visitor(server, alone, f"{SEED} {turn} {i}") for i in range(CLIENTS)]
            with ThreadPoolExecutor(CLIENTS) as pool:
                counts = [REQUESTS // ROUNDS // CLIENTS] * CLIENTS
                done += sum(pool.map(Visitor.visit, crowd, counts), Counter())
            server.wait_for_load(0)
            memory.append(round(resident_mib(server)))
        print(done.total(), dict(done), "MiB after each round:", memory)
        assert len(done) == len(BEHAVIOURS)

        slow = wire("/completion", {"prompt": "<slow>", "ignore_eos": True})
        with contextlib.ExitStack() as open_requests:
            for _ in range(SLOTS):
                open_requests.enter_context(server.connect(slow))
            server.wait_for_load(SLOTS)
        assert 'reins_requests_total{status="500"}' not in server.metrics()
        # ThreadSanitizer keeps records of every thread that there has been.
        if not server.logged("listening on .*")[0].endswith("ThreadSanitizer"):
            assert min(memory[-3:]) <= max(memory[:3]) + 3
