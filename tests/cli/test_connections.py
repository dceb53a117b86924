"""Idle connections, the limit on files, and the ways in which clients end or abandon a request."""

import contextlib
import http.client
import json
import resource
import socket
import struct

import pytest
from peers import PEER
from serving import launch, serve_scripted, wait_until, wire

SHORT = {"prompt": "the", "n_predict": 2, "ignore_eos": True}
SLOW = {"prompt": "<slow>", "ignore_eos": True}
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def server():
    with serve_scripted() as running:
        yield running


def read_reply(bare):
    with contextlib.closing(http.client.HTTPResponse(bare)) as response:
        response.begin()
        return response.status, response.read()


def read_all(bare):
    return b"".join(iter(lambda: bare.recv(65536), b""))


def with_few_files(soft, hard, *options):
    limits = f"ulimit -S -n {soft} && ulimit -H -n {hard}"
    command = [PEER / "scripted_server", "plain", "port=0", "parallel=4", *options]
    return launch(["sh", "-c", f'{limits} && exec "$@"', "sh", *command])


@pytest.mark.parametrize("sent", [b"", HEALTH, b"POST /comp", wire("/completion", SHORT)[:-1]])
def test_idle_connections_make_room_and_busy_ones_stay(sent):
    with with_few_files(128, 128) as server, contextlib.ExitStack() as stack:
        server.logged("leaves room for 64 connections")
        busy = stack.enter_context(server.connect(wire("/completion", SLOW)))
        server.wait_for_load(1)
        idle = [stack.enter_context(server.connect(sent)) for _ in range(300)]
        assert server.request("/health").status == 200
        with contextlib.suppress(ConnectionResetError):
            read_all(idle[0])  # it ends, since the server has closed it
        server.wait_for_load(1)
        busy.close()
        server.wait_for_load(0)


def test_past_the_cap_a_request_is_turned_away_while_all_are_busy():
    with with_few_files(96, 96, "max_waiting=100") as server, contextlib.ExitStack() as stack:
        for _ in range(32):
            stream = stack.enter_context(
                server.connect(wire("/completion", SLOW | {"stream": True}))
            )
            assert stream.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        reply = server.request("/props")
        assert (reply.status, reply.headers["Connection"]) == (503, "close")
        stream.close()
        wait_until(lambda: server.request("/props").status == 200, "room for a request")


def test_the_limit_on_files_is_raised_as_far_as_is_needed():
    with with_few_files(128, 4096) as server:
        assert 1064 < resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)[0] < 2000
        assert not any("leaves room" in line for line in server.log)


def reset(bare):
    bare.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


LEAVINGS = {
    "close": lambda bare: None,
    "reset": reset,
    "a late line break": lambda bare: bare.sendall(b"\r\n"),
    "a second request": lambda bare: bare.sendall(HEALTH),
    "its own half": lambda bare: bare.shutdown(socket.SHUT_WR),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("leaving", LEAVINGS)
def test_every_way_of_leaving_frees_the_slot(server, leaving, stream):
    before = server.metrics()["llamacpp:tokens_predicted_total"]
    with server.connect(wire("/completion", SLOW | {"stream": stream})) as bare:
        server.wait_for_load(1)
        LEAVINGS[leaving](bare)
    server.wait_for_load(0)
    assert server.metrics()["llamacpp:tokens_predicted_total"] - before < 1000


def test_a_late_line_break_alone_cancels_nothing(server):
    with server.connect(wire("/completion", SLOW | {"n_predict": 40})) as bare:
        server.wait_for_load(1)
        bare.sendall(b"\r\n")
        assert json.loads(read_reply(bare)[1])["tokens_predicted"] == 40
        bare.sendall(HEALTH)
        assert read_reply(bare)[0] == 200


def test_requests_sent_without_waiting_are_answered_in_order(server):
    last = HEALTH.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n")
    with server.connect(wire("/completion", SLOW | {"n_predict": 20}) + last) as bare:
        both = read_all(bare)
    assert both.index(b'"tokens_predicted":20') < both.index(b'{"status":"ok"}')


def test_a_client_that_asks_before_it_sends_its_body(server):
    head, body = wire("/completion", SHORT).split(b"\r\n\r\n")
    with server.connect(head + b"\r\nExpect: 100-continue\r\n\r\n") as bare:
        assert bare.recv(25, socket.MSG_WAITALL) == b"HTTP/1.1 100 Continue\r\n\r\n"
        bare.sendall(body)
        assert read_reply(bare)[0] == 200


def test_a_body_in_chunks(server):
    pieces = (bytes([byte]) for byte in json.dumps(SHORT).encode())
    assert server.post("/completion", pieces)["tokens_predicted"] == 2


def test_a_stream_over_http_1_0_as_nginx_asks_for_it(server):
    request = wire("/completion", SHORT | {"stream": True}).replace(b"HTTP/1.1", b"HTTP/1.0")
    with server.connect(request) as bare:
        head, body = read_all(bare).split(b"\r\n\r\n", 1)
    assert b"chunked" not in head
    assert body.startswith(b"data: ") and b'"stop":true' in body


def test_quick_work_is_answered_after_the_client_has_closed_its_half(server):
    with server.connect(wire("/tokenize", {"content": "a"})) as bare:
        bare.shutdown(socket.SHUT_WR)
        assert read_reply(bare) == (200, b'{"tokens":[97]}')
