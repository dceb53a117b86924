"""A stand-in for the Hugging Face hub on loopback, with the faults a download can meet."""

import hashlib
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


def digest(data):
    return hashlib.sha1(data).hexdigest()


class Hub(ThreadingHTTPServer):
    """Serves `repos`, {"owner/repo": {path: bytes}}, inside a `with` block."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}
        self.statuses = {}  # by repo: answer everything with this HTTP status
        self.page_size = 1000
        self.pages_at = None  # another server's URL, to send the client to for the next page
        self.files_at = None  # likewise, to redirect downloads to
        self.faults = []  # one for each coming download: a function that answers in our place
        self.release = threading.Event()  # ends a stall
        self.requests = []  # (path, headers)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.release.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""

    def commit(self, repo):
        return digest(repr(self.repos[repo]).encode())

    def ranges(self):
        """The Range header of each download so far."""
        return [headers["Range"] for path, headers in self.requests if "/resolve/" in path]

    def environment(self):
        """The environment in which a program talks to this hub and to nothing else."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not re.match(r"HF_|REINS_CACHE|XDG_CACHE_HOME|\w*_proxy", name, re.IGNORECASE)
        }
        return inherited | {"HF_ENDPOINT": self.url}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=None):
        """A header given as None is left out."""
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def send_file(self, data, only=None):
        """Honours a range. With `only`, sends just that many of the bytes it announces."""
        start = int(re.search(r"\d+", self.headers.get("Range", "0"))[0])
        headers = {"Content-Length": len(data) - start}
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        self.answer(206 if start else 200, data[start:][:only], headers)

    def send_tree(self, files):
        hub, url = self.server, urlsplit(self.path)
        entries = [{"type": "directory", "oid": "0", "size": 0, "path": "folder.gguf"}] + [
            {"type": "file", "oid": digest(data), "size": len(data), "path": path}
            for path, data in files.items()
        ]
        start = int(parse_qs(url.query).get("cursor", [0])[0])
        end = start + hub.page_size
        link = f'<{hub.pages_at or hub.url}{url.path}?cursor={end}>; rel="next"'
        page = json.dumps(entries[start:end]).encode()
        self.answer(200, page, {"Link": link if end < len(entries) else None})

    def do_GET(self):
        hub = self.server
        hub.requests.append((self.path, self.headers))
        route = re.fullmatch(
            r"(?:/api/models)?/([^/]+/[^/]+)(?:/(tree|resolve)/(\w+)/?(.*))?",
            urlsplit(self.path).path,
        )
        repo, verb, commit, path = route.groups()
        if repo in hub.statuses or repo not in hub.repos:
            self.answer(hub.statuses.get(repo, 401), b"<html>Not for you</html>")
        elif verb is None:
            self.answer(200, json.dumps({"sha": hub.commit(repo)}).encode())
        elif commit != hub.commit(repo):
            self.answer(404)
        elif verb == "tree":
            self.send_tree(hub.repos[repo])
        elif hub.files_at:
            self.answer(302, b"Moved", {"Location": hub.files_at + self.path})
        else:
            send = hub.faults.pop(0) if hub.faults else Handler.send_file
            send(self, hub.repos[repo][unquote(path)])


def break_after(count):
    return lambda handler, data: handler.send_file(data, only=count)


def stall_after(count):
    """Sends the rest once the test sets `hub.release`."""

    def fault(handler, data):
        handler.send_file(data, only=count)
        handler.server.release.wait()
        handler.wfile.write(data[count:])

    return fault


def ignore_range(handler, data):
    handler.answer(200, data)


def unavailable(handler, _):
    handler.answer(503)
