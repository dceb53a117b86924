"""Two replicas behind HAProxy on loopback, with the configuration that Reins ships."""

import contextlib
import http.client
import os
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from serving import Client, events_of, serve, wait_until, wire

CONFIGURATION = Path(__file__).parents[2] / "package" / "haproxy.cfg"
HAPROXY = shutil.which("haproxy", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
CHAT = "/v1/chat/completions"
SYSTEM = {"role": "system", "content": "the cat sat on the mat. " * 3}

pytestmark = pytest.mark.skipif(not HAPROXY, reason="HAProxy isn't installed")


@pytest.fixture
def cluster(program, tiny, tmp_path):
    """A client of the proxy, and the replicas by the name that each gives its model."""
    with contextlib.ExitStack() as stack:
        flags = ["-m", tiny("llama"), "-t", 1, "-np", 8, "-c", 8192]
        replicas = {
            name: stack.enter_context(serve(program, *flags, "-a", name)) for name in ("one", "two")
        }
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        text = CONFIGURATION.read_text()
        for shipped, ours in {
            "127.0.0.1:8000": f"fd@{listener.fileno()}",
            "127.0.0.1:8081": urlsplit(replicas["one"].url).netloc,
            "127.0.0.1:8082": urlsplit(replicas["two"].url).netloc,
        }.items():
            assert text.count(shipped) == 1
            text = text.replace(shipped, ours)
        (tmp_path / "haproxy.cfg").write_text(text)
        command = [HAPROXY, "-db", "-f", tmp_path / "haproxy.cfg"]
        proxy = stack.enter_context(subprocess.Popen(command, pass_fds=[listener.fileno()]))
        stack.callback(proxy.kill)
        port = listener.getsockname()[1]
        listener.close()
        yield Client(f"http://127.0.0.1:{port}"), replicas


@pytest.mark.parametrize("form", ["system prompt", "no system prompt", "parts", "50,000 bans"])
def test_a_conversation_keeps_its_cache(cluster, form):
    proxy, _ = cluster
    fields = {"max_tokens": 8, "reasoning_tokens": "none"}
    if form == "50,000 bans":
        fields["banned_strings"] = [f"no such phrase {i}" for i in range(50000)]

    def said(text):
        content = [{"type": "text", "text": text}] if form == "parts" else text
        return {"role": "user", "content": content}

    lead = [] if form == "no system prompt" else [SYSTEM]
    chats = [[*lead, said(f"{number} dog ran. " * 4)] for number in range(5)]
    replies = [[] for _ in chats]
    for _ in range(4):
        for chat, earlier in zip(chats, replies, strict=True):
            reply = proxy.post(CHAT, fields | {"messages": chat})
            chat += [reply["choices"][0]["message"], said("and on")]
            if earlier:
                assert reply["model"] == earlier[-1]["model"]
                assert reply["timings"]["cache_n"] >= earlier[-1]["usage"]["prompt_tokens"]
            earlier.append(reply)
    assert {earlier[0]["model"] for earlier in replies} == {"one", "two"}


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (lambda turn: {"prompt": f"{turn}"}, {"X-Conversation-Id": "7"}),
        (lambda turn: {"prompt": f"{turn}", "prompt_cache_key": "7"}, {}),
        (lambda turn: {"prompt": "<|im_start|>" * 350 + f"{turn}"}, {}),
    ],
)
def test_other_marks_of_a_conversation(cluster, body, headers):
    proxy, _ = cluster

    def served_by(bodies, headers):
        return {
            proxy.post("/completion", each | {"n_predict": 1}, headers=headers)["model"]
            for each in bodies
        }

    assert len(served_by(map(body, range(6)), headers)) == 1
    assert len(served_by(({"prompt": f"{turn}"} for turn in range(6)), {})) == 2


class Load:
    """Eight clients, each streaming the turns of its own conversation until told to stop."""

    def __init__(self, proxy):
        self.proxy = proxy
        self.stopping = threading.Event()
        self.streams = []  # of each, the replica and whether it came whole

    def stream(self, client):
        messages = [{"role": "user", "content": f"client {client}"}]
        body = {"messages": messages, "stream": True, "max_tokens": 300, "ignore_eos": True}
        events = []
        with self.proxy.open(CHAT, body) as response:
            assert response.status == 200, response.read()
            with contextlib.suppress(http.client.IncompleteRead, ConnectionError):
                events.extend(events_of(response))
        is_whole = bool(events) and events[-1].get("timings", {}).get("predicted_n") == 300
        # Only a replica that has died leaves a stream without even its first event.
        self.streams.append((events[0]["model"] if events else "one", is_whole))

    def keep_streaming(self, client):
        while not self.stopping.is_set():
            self.stream(client)

    @contextlib.contextmanager
    def running(self):
        with ThreadPoolExecutor(8) as pool:
            clients = [pool.submit(self.keep_streaming, client) for client in range(8)]

            def wait_for(count):
                goal = len(self.streams) + count
                wait_until(
                    lambda: len(self.streams) >= goal or any(each.done() for each in clients),
                    "more streams",
                )

            try:
                wait_for(16)
                yield
                wait_for(60)
            finally:
                self.stopping.set()
        for each in clients:
            each.result()


def is_busy(replica):
    return replica.metrics()["llamacpp:requests_processing"] >= 2


def test_when_a_replica_is_killed_only_its_open_streams_fail(cluster):
    proxy, replicas = cluster
    load = Load(proxy)
    with load.running():
        wait_until(lambda: is_busy(replicas["one"]), "streams on the first replica")
        replicas["one"].kill()
    failed = [name for name, is_whole in load.streams if not is_whole]
    print(f"{len(failed)} of {len(load.streams)} streams failed")
    assert set(failed) <= {"one"} and len(failed) <= 8
    assert load.streams[-20:] == [("two", True)] * 20


def test_when_a_replica_is_drained_none_fail(cluster):
    proxy, replicas = cluster
    load = Load(proxy)
    with load.running():
        wait_until(lambda: is_busy(replicas["one"]), "streams on the first replica")
        replicas["one"].process.terminate()
        assert replicas["one"].process.wait(60) == 0
    print(f"{len(load.streams)} streams")
    assert set(load.streams) == {("one", True), ("two", True)}
    assert load.streams[-20:] == [("two", True)] * 20


def test_a_client_that_leaves_the_proxy_frees_its_slot(cluster):
    proxy, replicas = cluster
    body = {"prompt": "a", "n": 128, "ignore_eos": True}
    with proxy.connect(wire("/completion", body)):
        busy = wait_until(lambda: next(filter(is_busy, replicas.values()), None), "the request")
    busy.logged("POST /completion 499")
