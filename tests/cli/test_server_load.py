"""Ordinary requests from six clients, among heavy ones at the stated limits.

REINS_SEED picks another mix, and REINS_REQUESTS another number.
"""

import contextlib
import http.client
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import heavy
from serving import PATIENCE, serve_scripted, wait_until
from test_server_soak import some_request, text_in

SEED = int(os.environ.get("REINS_SEED", "1"))
REQUESTS = int(os.environ.get("REINS_REQUESTS", "12000"))
CLIENTS = 6
ROUNDS = 6
GAP_MAX_MS = 250
# Each kind twice, or in a long run one request in a thousand.
HEAVY = max(2 * len(heavy.KINDS), REQUESTS // 1000)


def ordinary_request(number):
    """The scripted server times the tokens of a prompt that starts with "@"."""
    path, body = some_request(number)
    if "prompt" in body:
        body["prompt"] = "@" + body["prompt"]
    else:
        body["messages"][0]["content"] = "@" + body["messages"][0]["content"]
    return path, json.dumps(body).encode()


def send_ordinary(server, alone, seed):
    dice = random.Random(seed)
    kept = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=PATIENCE)
    with contextlib.closing(kept):
        for (path, body), expected in dice.choices(alone, k=REQUESTS // ROUNDS // CLIENTS):
            kept.request("POST", path, body)
            assert text_in(json.load(kept.getresponse())) == expected, body


def send_heavy(server, kinds, seed):
    dice = random.Random(seed)
    for kind in kinds:
        path, body, status = kind(dice.randrange(10**6))
        reply = server.request(path, body)
        assert reply.status == status, (kind.__name__, reply.text[:500])


def keep_streaming(server, others):
    """So that some ordinary request is between two tokens whenever a heavy one runs."""
    body = {"prompt": "@the", "n_predict": 600, "ignore_eos": True, "seed": 1}
    first = server.post("/completion", body)["content"]
    while not all(each.done() for each in others):
        assert server.post("/completion", body)["content"] == first


def test_ordinary_requests_do_not_notice_heavy_ones():
    print(f"REINS_SEED={SEED}")
    kinds = [heavy.KINDS[i % len(heavy.KINDS)] for i in range(HEAVY)]
    random.Random(SEED).shuffle(kinds)
    with serve_scripted(parallel=12, chat_template=heavy.TEMPLATE) as server:
        at_rest = server.status_of("Threads"), server.open_files()
        requests = [ordinary_request(number) for number in range(300)]
        alone = [(each, text_in(server.post(*each))) for each in requests]
        memory = []
        for turn in range(ROUNDS):
            with ThreadPoolExecutor(CLIENTS + 2) as pool:
                sent = [pool.submit(send_heavy, server, kinds[turn::ROUNDS], f"{SEED} {turn}")]
                sent += [
                    pool.submit(send_ordinary, server, alone, f"{SEED} {turn} {i}")
                    for i in range(CLIENTS)
                ]
                for each in [pool.submit(keep_streaming, server, sent[:1]), *sent]:
                    each.result()
            wait_until(
                lambda: (server.status_of("Threads"), server.open_files()) == at_rest,
                "the threads and descriptors of the start",
            )
            memory.append(server.status_of("VmRSS") // 1024)
        peak = server.status_of("VmHWM") // 1024
    gap = float(server.logged(r"the longest gap was (\S+) ms")[1])
    print(
        f"{REQUESTS} + {HEAVY} requests; gap {gap} ms; MiB after each round {memory}, peak {peak}"
    )
    assert 0 < gap <= GAP_MAX_MS
    # The three caches of compiled rules hold up to 64 MiB each, and as much in small entries.
    assert max(memory) < 3 * 2 * 64
