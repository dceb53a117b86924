"""Who may call the server, how much they may ask, and how it ends."""

import collections
import contextlib
import json
import signal
import socket
from urllib.parse import urlsplit

import pytest
from serving import events_of, serve, serve_scripted, wait_until, wire

MIB = 1 << 20
SHORT = {"prompt": "the", "n_predict": 2}
SLOW = {"prompt": "<slow>", "ignore_eos": True}
ORIGIN = "https://pages.example"
KEY = {"Authorization": "Bearer one"}


@pytest.fixture(scope="module")
def guarded(program, tiny, tmp_path_factory):
    keys = tmp_path_factory.mktemp("keys") / "keys.txt"
    keys.write_bytes(b"\xef\xbb\xbfthree \r\n\r\n# old\r\nfour")
    flags = ["--api-key", "one,two", "--api-key-file", keys, "--cors-origin", f"{ORIGIN}/"]
    with serve(program, "-m", tiny("llama"), "-t", 1, *flags) as server:
        yield server


@pytest.fixture(scope="module")
def server():
    with serve_scripted(parallel=2, max_waiting=2) as running:
        running.cap_memory(1024)
        yield running


def test_it_listens_on_loopback_unless_told(guarded):
    assert urlsplit(guarded.url).hostname == "127.0.0.1"


@pytest.mark.parametrize("path", ["/props", "/slots", "/metrics", "/v1/models", "/no/such"])
def test_a_key_guards_all_but_health(guarded, path):
    assert "API Key" in guarded.refusal(path, None, 401)
    assert guarded.get("/health") == {"status": "ok"}


@pytest.mark.parametrize("key", ["one", "two", "three", "four"])
def test_keys_that_work(guarded, key):
    for headers in ({"Authorization": f"bearer {key}"}, {"X-Api-Key": key}):
        assert guarded.post("/completion", SHORT, headers=headers)["tokens_predicted"] == 2


@pytest.mark.parametrize("key", ["", "on", "oneone", "ONE", "one,two", "# old"])
def test_keys_that_do_not(guarded, key):
    guarded.refusal("/completion", SHORT, 401, headers={"Authorization": f"Bearer {key}"})


def test_a_named_origin_is_let_in(guarded):
    asked = {"Origin": ORIGIN, "Access-Control-Request-Headers": "authorization"}
    preflight = guarded.request("/completion", headers=asked, method="OPTIONS")
    assert (preflight.status, preflight.headers["Access-Control-Allow-Headers"]) == (
        204,
        "authorization",
    )
    for headers, status in ((KEY, 200), ({}, 401)):
        reply = guarded.request("/completion", SHORT, headers=headers | {"Origin": ORIGIN})
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (status, ORIGIN)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": f"{ORIGIN}.other.example"},
        {"Origin": "null"},
        {"Origin": "http://rebound.example", "Host": "rebound.example"},
    ],
)
def test_other_origins_are_not(guarded, headers):
    reply = guarded.request("/completion", SHORT, headers=KEY | headers)
    assert reply.status == 403 and "--cors-origin" in reply.text
    assert "Access-Control-Allow-Origin" not in reply.headers


def test_its_own_origin_is(server):
    assert server.request("/completion", SHORT, headers={"Origin": server.url}).status == 200


@pytest.mark.parametrize(
    "host",
    ["localhost:1", "LocalHost.", "127.0.0.1", "[::1]:80", "host.docker.internal", "a.local"],
)
def test_private_host_names_are_let_in(server, host):
    assert server.request("/props", headers={"Host": host}).status == 200


@pytest.mark.parametrize("host", ["other.example", "localhost.example:80", "127.0.0.1.example"])
def test_other_host_names_are_not(server, host):
    assert "--allowed-host" in server.refusal("/props", None, 403, headers={"Host": host})
    assert server.request("/health", headers={"Host": host}).status == 200


def test_a_flag_or_a_key_lets_a_host_name_in(guarded):
    named = {"Host": "llm.example:443"}
    assert guarded.request("/props", headers=named | KEY).status == 200
    with serve_scripted(allowed_host="a.example, LLM.example") as server:
        own_page = named | {"Origin": "https://llm.example:443"}
        assert server.request("/props", headers=own_page).status == 200
        assert server.request("/props", headers={"Host": "b.example"}).status == 403


def test_a_prefix_moves_every_route():
    with serve_scripted(api_prefix="/llm/") as server:
        assert server.get("/llm/health") == {"status": "ok"}
        server.refusal("/health", None, 404)


def test_the_wrong_method(server):
    reply = server.request("/completion")
    assert (reply.status, reply.headers["Allow"]) == (405, "POST")


def test_the_size_of_a_body(server):
    body = json.dumps(SHORT).encode().ljust(32 * MIB)
    assert server.post("/completion", body)["tokens_predicted"] == 2
    assert "32 MiB" in server.refusal("/completion", body + b" ", 413)


@pytest.mark.parametrize(
    ("field", "limit", "of_size", "said"),
    [
        ("banned_strings", 200_000, lambda n: [f"phrase {i}" for i in range(n)], "200000"),
        ("banned_regex", 1000, lambda n: [f"x{i}y+" for i in range(n)], "1000"),
        ("script", MIB, lambda n: "#" * n, "1 MiB"),
        ("prompt", 4095, lambda n: [97] * n, "context"),
        ("rules", 1000, lambda n: ['ban "a b"'] * n, "1000"),
        ("n", 128, lambda n: n, "128"),
    ],
)
def test_just_under_and_just_over(server, field, limit, of_size, said):
    assert server.request("/completion", SHORT | {field: of_size(limit)}).status == 200
    assert said in server.refusal("/completion", SHORT | {field: of_size(limit + 1)})


TOKENIZED = {
    "values": (2_000_000, lambda n: {"unused": [0] * (n + 1)}, "2000000 values"),
    "containers": (500_000, lambda n: {"unused": [[]] * (n - 2)}, "500000 arrays"),
    "fields": (1000, lambda n: dict.fromkeys(range(n)), "1000 fields"),
    "text": (8 * MIB, lambda n: {"content": "a" * n}, "8 MiB"),
    "pieces": (500_000, lambda n: {"content": "a" * n, "with_pieces": True}, "500000 tokens"),
}


@pytest.mark.parametrize("name", TOKENIZED)
def test_a_body_just_under_and_just_over(server, name):
    limit, of_size, said = TOKENIZED[name]
    assert server.request("/tokenize", of_size(limit)).status == 200
    assert said in server.refusal("/tokenize", of_size(limit + 1))


def test_open_bodies_share_a_budget_that_small_ones_do_not_need(server):
    def padded(mebibytes):
        return json.dumps(SHORT).encode().ljust(mebibytes * MIB)

    def is_refused(mebibytes):
        return server.request("/completion", padded(mebibytes)).status == 503

    with contextlib.ExitStack() as stack:
        for _ in range(8):  # 30 MiB of each count, so 16 are left
            stack.enter_context(server.connect(wire("/completion", padded(32))[:-1]))
        wait_until(lambda: is_refused(19), "the budget to run out")
        assert not is_refused(17) and not is_refused(1)
    wait_until(lambda: not is_refused(32), "the budget to come back")


@pytest.mark.parametrize(("asked", "written"), [(2499, 2499), (2501, 2500)])
def test_a_reply_without_a_stream_ends_at_500000_probabilities(server, asked, written):
    body = {"prompt": "a", "n": 2, "n_probs": 99, "n_predict": asked, "ignore_eos": True}
    reply = server.post("/completion", body | {"response_fields": ["tokens_predicted"]})
    assert reply == [{"tokens_predicted": written}] * 2


def test_what_choices_repeat_just_under_and_just_over(server):
    def asked(size):
        stops = [f"{i} ".ljust(1023, "x") for i in range(size // 1024)]
        return SHORT | {"n": 128, "stop": stops, "response_fields": ["stop"]}

    assert server.request("/completion", asked(MIB - 1024)).status == 200
    assert "128 MiB" in server.refusal("/completion", asked(MIB))


def test_unread_replies_share_a_budget_that_small_ones_do_not_need(server):
    stops = [f"{i} ".ljust(1023, "x") for i in range(1020)]
    large = SHORT | {"n": 120, "stop": stops, "response_fields": ["generation_settings/stop"]}
    with contextlib.ExitStack() as stack:
        for _ in range(2):  # of 120 MiB each
            unread = stack.enter_context(server.connect(wire("/completion", large)))
            assert unread.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        assert "unread" in server.refusal("/completion", large, 503)
        assert server.request("/tokenize", {"content": "a" * (MIB // 2)}).status == 200
    wait_until(lambda: server.request("/completion", large).status == 200, "the budget")


@pytest.mark.parametrize(("choices", "is_whole"), [(4, True), (16, False)])
def test_a_stream_may_go_16_mib_unread(server, choices, is_whole):
    """Each token counts for about 870 bytes, so 4 choices come to 13 MiB."""
    body = {"prompt": "a", "stream": True, "n_probs": 100, "n_predict": 4000, "ignore_eos": True}
    with server.open("/completion", body | {"n": choices}) as response:
        server.wait_for_load(0)
        last = json.loads(collections.deque(filter(bytes.strip, response), 1)[0][len("data: ") :])
    assert last["stop"] if is_whole else last["error"]["code"] == 408


def test_a_long_trace_needs_a_stream(server):
    body = {"prompt": "a", "trace": True, "n_predict": 4000, "ignore_eos": True, "seed": 1}
    each = len(json.dumps(server.post("/completion", body)["trace"]))
    fitting = 16 * MIB // each
    assert server.request("/completion", body | {"n": fitting - 1}).status == 200
    assert "ask for a stream" in server.refusal("/completion", body | {"n": fitting + 2})


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (b"", "not valid JSON"),
        (b"[]", "an object"),
        ('{"prompt": "a"}'.encode("utf-16"), "UTF-16"),
        (b'{"a":' * 5000, "depth"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bodies_that_are_no_request(server, body, said):
    assert said in server.refusal("/completion", body)


@contextlib.contextmanager
def occupied(server, running, waiting):
    with contextlib.ExitStack() as stack:
        for _ in range(running + waiting):
            stack.enter_context(server.connect(wire("/completion", SLOW)))
        server.wait_for_load(running, waiting)
        yield


def test_a_full_queue_refuses_until_its_clients_leave(server):
    with occupied(server, 2, 2):
        reply = server.request("/completion", SHORT)
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        assert server.post("/tokenize", {"content": "a"}) == {"tokens": [97]}
    server.wait_for_load(0)
    assert all(slot["next_token"][0]["n_decoded"] < 1000 for slot in server.get("/slots"))
    server.logged("POST /completion 499.*cancelled")
    assert server.post("/completion", SHORT)["tokens_predicted"] == 2


def test_a_stream_that_has_nothing_to_say_is_kept_alive(server):
    with occupied(server, 2, 0), server.open("/completion", SHORT | {"stream": True}) as response:
        assert response.readline() == b":\n"
    server.wait_for_load(0)


def test_a_reader_that_stalls_holds_no_slot_and_is_dropped():
    large = {"prompt": "a", "stream": True, "n_probs": 100, "n_predict": 3000, "ignore_eos": True}
    with (
        serve_scripted(parallel=1, timeout=1) as server,
        server.connect(wire("/completion", large)) as stalled,
        server.connect(b"POST /completion HT") as silent,
    ):
        assert stalled.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        assert server.post("/completion", SHORT)["tokens_predicted"] == 2
        server.logged("POST /completion 499")
        assert silent.recv(1) == b""


@contextlib.contextmanager
def signalled(program, tiny, ending, *flags):
    """A server that got a signal while it wrote many answers. Yields it and their events."""
    body = {"prompt": "a", "stream": True, "ignore_eos": True, "n": 16, "n_predict": 500}
    body["n_probs"] = 20  # more than sockets hold, so it stays open until it is read
    with (
        serve(program, "-m", tiny("llama"), "-t", 1, "-np", 1, *flags) as server,
        server.open("/completion", body) as response,
    ):
        events = events_of(response)
        next(events)
        server.process.send_signal(ending)
        yield server, events
        assert server.process.wait(60) == 0


def test_sigterm_lets_open_streams_finish(program, tiny):
    with signalled(program, tiny, signal.SIGTERM, "--drain-timeout", 600) as (server, events):
        server.logged("open requests have 600 s")
        server.refusal("/health", None, 503)
        assert "shutting down" in server.refusal("/completion", SHORT, 503)
        assert [event["tokens_predicted"] for event in events if event["stop"]] == [500] * 16


@pytest.mark.parametrize(("ending", "seconds"), [(signal.SIGTERM, 0), (signal.SIGINT, 600)])
def test_streams_that_cannot_finish_are_told(program, tiny, ending, seconds):
    with signalled(program, tiny, ending, "--drain-timeout", seconds) as (_, events):
        assert list(events)[-1]["error"]["code"] == 503


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--api-key", ","], "holds no key"),
        (["--cors-origin", "pages.example"], "a scheme and a host"),
        (["--api-prefix", "llm"], "start with a slash"),
        (["--ban-regex", "("], "the pattern"),
    ],
)
def test_a_mistake_ends_the_start(reins, tiny, flags, said):
    done = reins("serve", "-m", tiny("llama"), "--port", 0, *flags)
    assert done.returncode == 2 and said in done.stderr


def test_a_port_in_use(reins, tiny, server):
    port = urlsplit(server.url).port
    done = reins("serve", "-m", tiny("llama"), "--port", port)
    assert done.returncode != 0 and f"{port}" in done.stderr and "in use" in done.stderr
