"""Starts `reins serve` on a free port of loopback, and talks to it."""

import contextlib
import http.client
import json
import os
import re
import resource
import signal
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from peers import PEER

PATIENCE = 120


def wait_until(condition, what):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.01)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def events_of(response):
    """The objects of a stream, as they arrive, without comments and [DONE]."""
    for line in response:
        if line.startswith(b"data: ") and line != b"data: [DONE]\n":
            yield json.loads(line.removeprefix(b"data: "))


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


class Client:
    """For any server at `url`. A body is bytes, or else sent as JSON."""

    def __init__(self, url):
        self.url = url

    @contextlib.contextmanager
    def open(self, path, body=None, headers=None, method=None):
        """The response, still unread. The connection is closed afterwards."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE)
        data = json.dumps(body).encode() if isinstance(body, dict | list) else body
        with contextlib.closing(connection):
            connection.request(
                method or ("GET" if body is None else "POST"), path, data, headers or {}
            )
            with connection.getresponse() as response:
                yield response

    def connect(self, sent=b""):
        """A bare socket that has sent these bytes, and takes in little that it doesn't read."""
        bare = socket.socket()
        bare.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        bare.settimeout(PATIENCE)
        bare.connect((urlsplit(self.url).hostname, urlsplit(self.url).port))
        bare.sendall(sent)
        return bare

    def request(self, path, body=None, **keywords):
        with self.open(path, body, **keywords) as response:
            return Reply(response.status, response.headers, response.read().decode())

    def post(self, path, body, **keywords):
        reply = self.request(path, body, **keywords)
        assert reply.status == 200, reply.text
        return reply.json()

    def get(self, path, **keywords):
        return self.post(path, None, **keywords)

    def stream(self, path, body, **keywords):
        with self.open(path, body | {"stream": True}, **keywords) as response:
            assert response.status == 200, response.read()
            yield from events_of(response)

    def refusal(self, path, body, status=400, **keywords):
        """The message of the error that must come."""
        reply = self.request(path, body, **keywords)
        assert reply.status == status == reply.json()["error"]["code"], reply.text
        return reply.json()["error"]["message"]

    def metrics(self):
        lines = self.request("/metrics").text.splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in pairs}

    def wait_for_load(self, running, waiting=0):
        def is_reached():
            now = self.metrics()
            load = now["llamacpp:requests_processing"], now["llamacpp:requests_deferred"]
            return load == (running, waiting)

        wait_until(is_reached, f"{running} running and {waiting} waiting")


class Server(Client):
    def __init__(self, process):
        self.process = process
        self.log = []
        self.status = 0  # that it is to end with
        self.reader = threading.Thread(target=self.read_log)
        self.reader.start()

    def kill(self):
        self.status = -signal.SIGKILL
        self.process.kill()

    def cap_memory(self, mebibytes):
        """Stacks count in full, so it must leave room for a template's and a schema's."""
        resource.prlimit(
            self.process.pid, resource.RLIMIT_DATA, (mebibytes << 20, resource.RLIM_INFINITY)
        )

    def status_of(self, name):
        """A figure of /proc, such as VmHWM in KiB or Threads."""
        listed = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"^{name}:\s+(\d+)", listed, re.MULTILINE)[1])

    def open_files(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def read_log(self):
        for line in self.process.stderr:
            self.log.append(line.decode(errors="surrogateescape").removesuffix("\n"))

    def logged(self, pattern):
        """Waits for a line of the log that matches, and returns the match."""

        def find():
            alive = self.reader.is_alive()
            found = next(filter(None, (re.search(pattern, line) for line in self.log)), None)
            assert found or alive, "\n".join(self.log)
            return found

        return wait_until(find, f"{pattern} in the log")


@contextlib.contextmanager
def launch(command, env=None):
    """A server that says where it listens. Afterwards it must end well on SIGTERM."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("LLAMA_", "REINS_MODEL"))}
    with subprocess.Popen(
        list(map(str, command)), stderr=subprocess.PIPE, env=inherited | (env or {})
    ) as process:
        server = Server(process)
        try:
            server.url = server.logged(r"listening on (\S+)")[1]
            yield server
            process.terminate()
            assert process.wait(PATIENCE) == server.status
        finally:
            process.kill()
            server.reader.join()
            print(*server.log[-100:], sep="\n")  # pytest shows it if the test fails


def serve(program, *flags, env=None):
    return launch([program, "serve", "--port", 0, *flags], env)


@contextlib.contextmanager
def serve_both(llama_server, program, *flags):
    """llama-server and `reins serve`, with the same flags."""
    port = free_port()
    theirs = Client(f"http://127.0.0.1:{port}")

    def is_up():
        with contextlib.suppress(OSError):
            return theirs.request("/health").status == 200

    command = [llama_server, "--port", port, "--log-disable", *flags]
    environment = os.environ | {"LLAMA_MEDIA_MARKER": "<__media__>"}
    with subprocess.Popen(list(map(str, command)), env=environment) as peer:
        try:
            with serve(program, *flags) as ours:
                wait_until(lambda: peer.poll() is not None or is_up(), "llama-server")
                yield theirs, ours
        finally:
            peer.kill()


def serve_scripted(kind="plain", **options):
    """tests/server/scripted_server.c. A prompt that starts with <slow> takes 10 ms a token."""
    words = (f"{name}={value}" for name, value in ({"port": 0, "parallel": 4} | options).items())
    return launch([PEER / "scripted_server", kind, *words], {"TSAN_OPTIONS": "halt_on_error=1"})


def wire(path, body, length=None):
    """The bytes of a POST."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    size = len(data) if length is None else length
    return (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n".encode() + data
    )
