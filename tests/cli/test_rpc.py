"""One model on several RPC servers, where LLAMA_DIR has them, or else the refusal."""

import contextlib
import os
import re
import socket
import subprocess
from pathlib import Path

import pytest
from outcomes import assert_refused, log, result
from serving import free_port, wait_until

OWN = os.environ.get("LLAMA_DIR")
SERVER = next(Path(OWN).expanduser().rglob("bin/*rpc-server"), None) if OWN else None

with_rpc = pytest.mark.skipif(not SERVER, reason="LLAMA_DIR has no RPC server")


@pytest.fixture(scope="module")
def run(reins, tiny):
    fixed = ["-m", tiny("llama"), "--raw", "-p", "hi", "-n", 24, "-t", 1, "--temp", 0, "--json"]
    return lambda *flags: reins("run", *fixed, *flags)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def rpc_server():
    port = free_port()
    command = [SERVER, "-H", "127.0.0.1", "-p", str(port), "-t", "1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(port), "the RPC server")
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


@with_rpc
@pytest.mark.parametrize(("shares", "devices"), [("1,1", {"RPC0", "RPC1"}), ("0,1", {"RPC1"})])
def test_two_servers_write_what_one_host_writes(run, shares, devices):
    local = ["-dev", "none"]
    ban = ["--ban", result(run(*local))["text"][4:12], "--no-escape"]
    with rpc_server() as first, rpc_server() as second:
        done = run(*ban, "--rpc", f"{first}, {second}", "-dev", "RPC0,RPC1", "-ts", shares, "-v")
    assert set(re.findall(r"assigned to device (\w+)", log(done))) == devices
    assert result(done)["stats"]["rewinds"] > 0
    assert result(done)["tokens"] == result(run(*ban, *local))["tokens"]


@with_rpc
def test_a_server_that_is_down_is_named(run):
    address = f"127.0.0.1:{free_port()}"
    assert_refused(run("--rpc", address), f"answers at {address}")


@pytest.mark.skipif(bool(OWN), reason="LLAMA_DIR may have the back end")
def test_a_libllama_without_the_back_end_refuses(run, llama_server):
    assert_refused(run("--rpc", f"127.0.0.1:{free_port()}"), "-DGGML_RPC=ON")
