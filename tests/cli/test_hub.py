"""Downloading models by name, through reins-fetch and against a mock hub."""

import contextlib
import os
import pty
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from mock_hub import Handler, Hub, break_after, ignore_range, stall_after, unavailable

FETCH = Path(os.environ.get("REINS_BUILD", Path(__file__).parents[2] / "build")) / "reins-fetch"
REPO = "maker/Model-GGUF"
WEIGHTS = random.Random(1).randbytes(300_000)


class Client:
    def __init__(self, hub, cache):
        self.cache = cache
        self.environment = hub.environment() | {"REINS_CACHE": str(cache)}

    def start(self, reference=REPO, stderr=subprocess.PIPE, **variables):
        return subprocess.Popen(
            [FETCH, reference],
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )

    def fetch(self, reference=REPO, **variables):
        return path_from(self.start(reference, **variables))

    def failure(self, status, reference=REPO, **variables):
        return message_from(self.start(reference, **variables), status)

    def files(self, pattern):
        return sorted(path for path in self.cache.rglob(pattern) if path.is_file())

    def wait_for_bytes(self, count):
        deadline = time.monotonic() + 20
        while [path.stat().st_size for path in self.files("*.part")] != [count]:
            assert time.monotonic() < deadline
            time.sleep(0.01)


def path_from(process):
    output, errors = process.communicate(timeout=30)
    assert process.returncode == 0, errors
    return Path(output.removesuffix("\n"))


def message_from(process, status):
    output, errors = process.communicate(timeout=30)
    assert (process.returncode, output) == (status, ""), errors
    return errors


@pytest.fixture
def hub():
    with Hub() as server:
        server.repos[REPO] = {"model.gguf": WEIGHTS}
        yield server


@pytest.fixture
def client(hub, tmp_path):
    return Client(hub, tmp_path / "the cache")


@pytest.fixture
def half_done(hub, client):
    """Leaves the first 100,000 bytes in the cache."""
    hub.faults = [break_after(100_000), unavailable]
    assert "run again to resume" in client.failure(1)
    assert client.files("*.gguf") == []
    hub.requests.clear()


def named(*paths):
    """Files that hold their own paths."""
    return {path: path.encode() for path in paths}


# ---- Which file -----------------------------------------------------------------------------


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("", "m-Q4_K_M.gguf"),
        (":", "m-Q4_K_M.gguf"),
        (":latest", "m-Q4_K_M.gguf"),
        (":q8_0", "m.Q8_0.gguf"),
        (":F16", "m-f16.gguf"),
        (":Q4_K", "m-Q4_K.gguf"),
        (":UD-Q2_K_XL", "sub/m-UD-Q2_K_XL.gguf"),
        (":m-BF16.gguf", "m-BF16.gguf"),
        (":m-UD-Q2_K_XL.gguf", "sub/m-UD-Q2_K_XL.gguf"),
        (":sub/m-UD-Q2_K_XL.gguf", "sub/m-UD-Q2_K_XL.gguf"),
        (":ü #1?100%.gguf", "ü #1?100%.gguf"),
        (":config.json", "config.json"),
    ],
)
def test_selector_chooses_the_file(hub, client, selector, expected):
    hub.repos[REPO] = named(
        *("config.json", "mmproj-F16.gguf", "mmproj-Q4_K_M.gguf", "m-BF16.gguf", "m-f16.gguf"),
        *("m-Q4_K_M.gguf", "m-Q4_K.gguf", "m.Q8_0.gguf", "sub/m-UD-Q2_K_XL.gguf", "ü #1?100%.gguf"),
    )
    assert client.fetch(REPO + selector).read_text() == expected


def test_default_without_q4_k_m_is_the_first_model(hub, client):
    hub.repos[REPO] = named("README.md", "imatrix.gguf", "m-mmproj.gguf", "a.gguf", "b.gguf")
    assert client.fetch().name == "a.gguf"


@pytest.mark.parametrize("selector", ["", ":q6_k", ":m-00002-of-00003.gguf"])
def test_split_model_comes_whole(hub, client, selector):
    parts = [f"m-0000{part}-of-00003.gguf" for part in (1, 2, 3)]
    hub.repos[REPO] = named(*(f"Q6_K/{part}" for part in reversed(parts)), "other.gguf")
    first = client.fetch(REPO + selector)
    assert client.files("*.gguf") == [first.with_name(part) for part in parts]
    assert first.read_text() == f"Q6_K/{parts[0]}"


def test_listing_of_many_pages(hub, client):
    hub.repos[REPO] = named("a.gguf", "b.gguf", "c.gguf", "d.gguf", "m-Q4_K_M.gguf")
    hub.page_size = 2
    assert client.fetch().name == "m-Q4_K_M.gguf"


@pytest.mark.parametrize(
    ("paths", "selector", "message"),
    [
        (["a-Q8_0.gguf", "a-F16.gguf"], ":Q5", '"Q5"; it has a-Q8_0.gguf, a-F16.gguf'),
        (["model.safetensors", "mmproj.gguf"], "", "has no GGUF model"),
        (["m-00001-of-00002.gguf"], "", "lacks m-00002-of-00002.gguf"),
    ],
)
def test_nothing_to_choose(hub, client, paths, selector, message):
    hub.repos[REPO] = named(*paths)
    assert message in client.failure(2, REPO + selector)
    assert hub.ranges() == []


@pytest.mark.parametrize(
    "text",
    [
        *("", "model", "models/m.gguf", "models/m.GGUF", "a/b/c", "/a/b", "a/", "~/a", "a b/c"),
        *("./a", "../a", "a/..", "a/..:x", "a/b?c", "a/" + "b" * 97),
    ],
)
def test_not_a_reference(hub, client, text):
    assert "usage" in client.failure(2, text)
    assert hub.requests == []


@pytest.mark.parametrize(
    "path",
    ["../../../../m.gguf", "/m.gguf", "a/../m.gguf", "..", ".lock", "a\\m.gguf", "\x1b.gguf"],
)
def test_unsafe_name_from_the_server_is_never_written(hub, client, tmp_path, path):
    hub.repos[REPO] = named(path)
    client.failure(2)
    client.failure(2, f"{REPO}:{path}")
    assert list(tmp_path.iterdir()) == []


# ---- The cache ------------------------------------------------------------------------------


@pytest.mark.parametrize(
    ("variable", "folder"), [("XDG_CACHE_HOME", "reins"), ("HOME", ".cache/reins")]
)
def test_cache_folder(client, tmp_path, variable, folder):
    path = client.fetch(REINS_CACHE="", **{variable: str(tmp_path)})
    assert path.is_relative_to(tmp_path / folder / REPO)


def test_unusable_cache_folder(client):
    client.cache.write_text("a file")
    assert "REINS_CACHE" in client.failure(1)


def test_cached_model_needs_no_network_by_any_name(hub, client):
    hub.repos[REPO] = named("m-Q8_0.gguf", "m-F16.gguf")
    path = client.fetch(REPO + ":Q8_0")
    hub.repos[REPO]["m-Q8_0.gguf"] = b"changed since"
    client.fetch(REPO + ":F16")
    hub.requests.clear()
    assert {client.fetch(REPO + name) for name in ("", ":q8_0", ":m-Q8_0.gguf")} == {path}
    assert hub.requests == []


@pytest.mark.parametrize("damaged", ["model.gguf", ".listing.json"])
def test_damaged_cache_is_repaired(client, damaged):
    path = client.fetch().with_name(damaged)
    whole = path.read_bytes()
    path.write_bytes(whole[:20])
    client.fetch()
    assert path.read_bytes() == whole


# ---- Resuming -------------------------------------------------------------------------------


def test_broken_connection_is_reopened(hub, client):
    hub.faults = [break_after(1000), break_after(2000)]
    assert client.fetch().read_bytes() == WEIGHTS
    assert hub.ranges() == [None, "bytes=1000-", "bytes=3000-"]


def test_next_run_resumes(hub, client, half_done):
    assert client.fetch().read_bytes() == WEIGHTS
    assert hub.ranges() == ["bytes=100000-"]
    assert client.files("*.part") == []


def test_server_that_ignores_the_range(hub, client, half_done):
    hub.faults = [ignore_range]
    assert client.fetch().read_bytes() == WEIGHTS


def test_file_changed_upstream_at_the_same_size(hub, client, half_done):
    hub.repos[REPO]["model.gguf"] = WEIGHTS[::-1]
    assert client.fetch().read_bytes() == WEIGHTS[::-1]


def test_split_model_never_mixes_versions(hub, client):
    parts = ["m-00001-of-00002.gguf", "m-00002-of-00002.gguf"]
    hub.repos[REPO] = dict.fromkeys(parts, b"old")
    hub.faults = [Handler.send_file, unavailable]
    client.failure(1)
    hub.repos[REPO] = dict.fromkeys(parts, b"new")
    first = client.fetch()
    assert [first.with_name(part).read_bytes() for part in parts] == [b"new", b"new"]


@pytest.mark.parametrize(
    ("status", "body", "headers"),
    [
        (200, b"<html>Log in</html>", {}),
        (206, WEIGHTS[200_000:], {"Content-Range": "bytes 200000-299999/300000"}),
        (206, b"short", {"Content-Range": "bytes 100000-299999/300000", "Content-Length": None}),
        (206, WEIGHTS, {"Content-Range": "bytes 100000-299999/300000", "Content-Length": None}),
    ],
    ids=["other document", "other range", "too short", "too long"],
)
def test_wrong_body_is_refused_and_costs_nothing(hub, client, half_done, status, body, headers):
    hub.faults = [lambda handler, _: handler.answer(status, body, headers)]
    assert "not the 300000 bytes" in client.failure(1)
    assert client.files("*.gguf") == []
    assert [path.read_bytes() for path in client.files("*.part")] == [WEIGHTS[:100_000]]


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 1), (signal.SIGKILL, -9)])
def test_signal_leaves_no_half_file_and_no_lock(hub, client, number, status):
    hub.faults = [stall_after(50_000)]
    process = client.start()
    client.wait_for_bytes(50_000)
    process.send_signal(number)
    assert ("interrupted" in message_from(process, status)) == (number == signal.SIGINT)
    assert client.files("*.gguf") == []
    assert client.fetch().read_bytes() == WEIGHTS
    assert hub.ranges() == [None, "bytes=50000-"]


def test_processes_at_once_download_once(hub, client):
    hub.faults = [stall_after(50_000)]
    first = client.start()
    client.wait_for_bytes(50_000)
    patient, impatient = client.start(), client.start()
    assert "waiting for another process" in patient.stderr.readline()
    assert "waiting for another process" in impatient.stderr.readline()
    impatient.send_signal(signal.SIGINT)
    assert "interrupted" in message_from(impatient, 1)
    hub.release.set()
    path = path_from(first)
    assert (path_from(patient), path.read_bytes()) == (path, WEIGHTS)
    assert hub.ranges() == [None]


# ---- Progress, errors and the token ---------------------------------------------------------


def test_progress_in_a_log_is_a_few_plain_lines(hub, client):
    hub.repos[REPO] = {"big.gguf": bytes(20_000_000)}
    _, errors = client.start().communicate(timeout=30)
    assert errors.splitlines() == [f"big.gguf: {done:3}% of 20.0 MB" for done in range(0, 101, 10)]


def test_progress_on_a_terminal_is_one_line(hub, client):
    hub.repos[REPO] = {"big.gguf": bytes(20_000_000)}
    screen, terminal = pty.openpty()
    process = client.start(stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # how Linux reports that the other end closed
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    path_from(process)
    assert shown.startswith(b"\rbig.gguf:   0%")
    assert shown.endswith(b"\rbig.gguf: 100% of 20.0 MB\r\n")
    assert shown.count(b"\n") == 1


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        (401, 2, "set HF_TOKEN"),
        (403, 2, "gated"),
        (404, 2, "not found"),
        (429, 1, "HTTP 429"),
        (500, 1, "HTTP 500"),
        (200, 1, "not a listing"),
    ],
)
def test_http_errors(hub, client, answer, status, message):
    hub.statuses[REPO] = answer
    errors = client.failure(status)
    assert message in errors
    assert REPO in errors


def test_hub_out_of_reach(client):
    with Hub() as gone:
        pass
    assert f"can't download {REPO}" in client.failure(1, HF_ENDPOINT=gone.url)


@pytest.mark.parametrize(("name", "value"), [("HF_ENDPOINT", "nowhere"), ("HF_TOKEN", "a\nb: c")])
def test_bad_setting(hub, client, name, value):
    assert name in client.failure(2, **{name: value})
    assert hub.requests == []


def test_token_goes_to_the_hub_but_not_where_it_redirects(hub, client):
    with Hub() as storage:
        storage.repos, hub.files_at = hub.repos, storage.url
        assert client.fetch(HF_TOKEN="t0k", HF_ENDPOINT=hub.url + "/").read_bytes() == WEIGHTS
    assert {headers["Authorization"] for _, headers in hub.requests} == {"Bearer t0k"}
    assert [headers["Authorization"] for _, headers in storage.requests] == [None]


def test_listing_is_not_followed_to_another_server(hub, client):
    with Hub() as other:
        hub.page_size, hub.pages_at = 1, other.url
        assert "leads away" in client.failure(1, HF_TOKEN="t0k")
    assert other.requests == []
