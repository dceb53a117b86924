"""What a request costs before its first token, at a usual size and ten times that. Linux only."""

import argparse
import contextlib
import json
import os
import re
import socket
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import harness

ROUNDS = 3
TEMPLATE = (
    "{% for tool in tools or [] %}{{ tool | tojson }}\n{% endfor %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
    "{% for call in m.tool_calls or [] %}<tool_call>\n{{ call.function | tojson }}\n</tool_call>"
    "{% endfor %}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)
Work = Callable[[str, int, contextlib.ExitStack], None]


def plan(url: str, **fields: Any) -> None:
    """/reins/check does all that a route does before it generates."""
    body = {"messages": [{"role": "user", "content": "Hello."}]} | fields
    verdict = harness.request(f"{url}/reins/check", json.dumps(body).encode())
    if not verdict["ok"]:
        raise harness.BenchmarkError(verdict["findings"][0]["message"])


def messages(url: str, count: int, _: contextlib.ExitStack) -> None:
    roles = ["user", "assistant"] * (count // 2) + ["user"]
    plan(url, messages=[{"role": role, "content": "It rained all day."} for role in roles])


def tools(url: str, count: int, _: contextlib.ExitStack) -> None:
    parameters = {"properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}
    functions = [{"name": f"tool_{i}", "parameters": parameters} for i in range(count)]
    plan(url, tools=[{"type": "function", "function": each} for each in functions])


def rules(url: str, count: int, _: contextlib.ExitStack) -> None:
    plan(url, rules=[f'after "chapter {i}": temp = 1.1' for i in range(count)])


def bans(url: str, count: int, _: contextlib.ExitStack) -> None:
    plan(url, banned_strings=[f"a stock phrase, number {i}" for i in range(count)])


def connections(url: str, count: int, kept: contextlib.ExitStack) -> None:
    address = urlsplit(url)
    for _ in range(count):
        opened = kept.enter_context(socket.create_connection((address.hostname, address.port or 0)))
        opened.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        opened.recv(4096)


USUAL_SIZES: dict[Work, int] = {messages: 200, tools: 50, rules: 100, bans: 2500, connections: 100}


def peak_mib(pid: str) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def measure(arguments: argparse.Namespace, work: Work, count: int) -> tuple[float, float]:
    """Milliseconds and MiB, on a new server that has done the same at the size of 2."""
    command = [str(arguments.reins), "serve", "-m", str(arguments.model), "-c", "65536"]
    command += ["--chat-template", TEMPLATE]
    with harness.serving("reins", command) as url, contextlib.ExitStack() as kept:
        (pid,) = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
        work(url, 2, kept)
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # the peak starts again
        before, began = peak_mib(pid), time.perf_counter()
        work(url, count, kept)
        return (time.perf_counter() - began) * 1e3, peak_mib(pid) - before


def main() -> None:
    arguments = harness.common_parser(__doc__, has_peer=False).parse_args()
    for work, usual in USUAL_SIZES.items():
        for count in usual, 10 * usual:
            rounds = [measure(arguments, work, count) for _ in range(ROUNDS)]
            ms, mib = (statistics.median(each) for each in zip(*rounds, strict=True))
            print(f"{count:6} {work.__name__:12} {ms:7.1f} ms {mib:6.1f} MiB", flush=True)


if __name__ == "__main__":
    main()
