"""No request can hurt another: not by its time, its memory, or its place in the queue."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import heavy
import pytest
from peers import peer
from serving import Client, serve, serve_scripted, wait_until, wire

MIB = 1 << 20
SHORT = {"prompt": "the", "n_predict": 1, "ignore_eos": True}
SLOW = {"prompt": "<slow>", "ignore_eos": True}
CHAT = "/v1/chat/completions"
# As Gemma 4's and others do, it looks at every message for each message.
QUADRATIC = (
    "{% for m in messages %}{% for other in messages %}{% endfor %}{{ m.content }}. {% endfor %}"
)


def chat_of(count, role_of=lambda i: ["user", "assistant"][i % 2]):
    return {"messages": [{"role": role_of(i), "content": "x" * 20} for i in range(count)]}


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


# ---- Time ----


@pytest.mark.parametrize("role_of", [lambda i: ["user", "assistant"][i % 2], lambda i: "user"])
def test_a_chat_that_cannot_fit_is_refused_without_rendering_it_all(role_of):
    """Rendering it all would run out of steps."""
    with serve_scripted(chat_template=QUADRATIC) as server:
        assert re.search(
            r"at least \d+ tokens\) exceeds", server.refusal(CHAT, chat_of(50_001, role_of))
        )


def test_a_long_chat_that_may_lose_turns_loses_the_fewest():
    with serve_scripted(chat_template=QUADRATIC) as server:
        limits = {"stream": False, "options": {"num_predict": 1}}
        lengths = [
            server.post("/api/chat", chat_of(count) | limits)["prompt_eval_count"]
            for count in [201, 50_001]
        ]
    assert 4095 - 2 * 22 < lengths[0] == lengths[1] <= 4095


@contextlib.contextmanager
def preparing(server, path, body):
    """A connection whose request has kept the server busy for a while."""
    before = cpu_seconds(server)
    with server.connect(wire(path, body)) as bare:
        wait_until(lambda: cpu_seconds(server) > before + 0.4, "the work to begin")
        yield bare


def test_a_template_stops_when_its_client_leaves():
    with serve_scripted(chat_template=QUADRATIC) as server:
        threads = server.status_of("Threads")
        with preparing(server, "/apply-template", chat_of(20_001)):
            pass
        server.logged("POST /apply-template 499")
        wait_until(lambda: server.status_of("Threads") == threads, "its threads to end")


def test_a_template_stops_when_the_server_drains():
    with (
        serve_scripted(chat_template=QUADRATIC) as server,
        preparing(server, "/apply-template", chat_of(20_001)) as bare,
    ):
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert b"steps" not in bare.recv(4096)


def test_tokenising_stops_when_its_client_leaves(program, real_model):
    with serve(program, "-m", real_model, "-c", 256) as server:
        with preparing(server, "/tokenize", {"content": "It was a dark night. " * 399_000}):
            pass
        server.logged("POST /tokenize 499, [0-9]+ ms$")


def test_health_fails_while_the_engine_is_stuck():
    with serve_scripted(health_timeout=1) as server:
        assert server.request("/health").status == 200
        with server.connect(wire("/completion", SHORT | {"prompt": "<slow><slow>"})):
            wait_until(lambda: server.request("/health").status == 503, "/health to fail")
        wait_until(lambda: server.request("/health").status == 200, "/health to pass")


# ---- Memory ----


def growth_mib(server, name, work):
    before = server.status_of(name)
    result = work()
    return (server.status_of(name) - before) / 1024, result


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/v1/completions", {"prompt": "a", "n": 8, "logprobs": 20}),
        ("/completion", {"prompt": "a", "n": 8, "n_probs": 20}),
        (CHAT, chat_of(1) | {"n": 8, "logprobs": True, "top_logprobs": 20}),
        ("/completion", {"prompt": "a", "n": 24, "trace": True}),
    ],
)
def test_a_reply_takes_a_small_multiple_of_its_size(path, fields):
    body = fields | {"max_tokens": 3000, "ignore_eos": True}
    with serve_scripted() as server:
        grown, reply = growth_mib(server, "VmHWM", lambda: server.request(path, body))
    assert reply.status == 200 and len(reply.text) > 10 * MIB
    assert grown < 5 * len(reply.text) / MIB


def test_the_cache_counts_what_grammars_hold():
    with serve_scripted() as server:
        requests = [heavy.long_grammar(salt)[:2] for salt in range(40)]
        grown, _ = growth_mib(server, "VmRSS", lambda: [server.post(*each) for each in requests])
    assert grown < 64 + 16


def test_large_bodies_take_turns_to_be_parsed():
    body = json.dumps({"content": "a", "unused": [{}] * 499_000}).encode()
    with serve_scripted() as server, ThreadPoolExecutor(16) as pool:
        alone, _ = growth_mib(server, "VmHWM", lambda: server.post("/tokenize", body))
        replies = pool.map(lambda _: server.post("/tokenize", body), range(16))
        assert list(replies) == [{"tokens": [97]}] * 16
        assert alone > 80 and server.status_of("VmHWM") / 1024 < 512 + 128


def test_a_long_text_is_tokenised_in_little_memory(program, real_model):
    with serve(program, "-m", real_model, "-c", 256, "-t", 1) as server:
        server.cap_memory(server.status_of("VmData") // 1024 + 200)
        tokens = server.post("/tokenize", {"content": "It was a dark night.\n" * 399_000})["tokens"]
    assert tokens == tokens[:7] * 399_000


def test_its_parts_get_the_tokens_of_the_whole(real_model, tiny):
    for model in [real_model, tiny("llama")]:
        assert peer("tokenizing_twin", model, seeds=4)["texts"] == 4


# ---- Fairness ----


def test_a_small_request_passes_one_that_waits_for_room_which_still_gets_its_turn():
    large = {"prompt": "x" * 3000, "n_predict": 2, "ignore_eos": True}
    filling = SLOW | {"prompt": "<slow>" + "y" * 2000}
    with serve_scripted(kv_unified=1) as server, ThreadPoolExecutor(1) as pool:
        with server.connect(wire("/completion", filling)):
            server.wait_for_load(1)
            waiting = pool.submit(server.post, "/completion", large)
            server.wait_for_load(1, 1)
            assert server.post("/completion", SHORT)["tokens_predicted"] == 1
            later = server.connect(wire("/completion", filling | {"prompt": "<slow>" + "z" * 1500}))
            server.wait_for_load(2, 1)
        with later:
            assert waiting.result()["tokens_predicted"] == 2
            server.wait_for_load(1)


def test_many_choices_leave_a_slot_for_others():
    with serve_scripted() as server, server.connect(wire("/completion", SLOW | {"n": 128})):
        server.wait_for_load(3, 125)
        assert server.post("/completion", SHORT)["tokens_predicted"] == 1


def test_on_one_slot_a_later_request_waits_for_one_choice_only():
    many = SLOW | {"n": 128, "n_predict": 20}
    with serve_scripted(parallel=1) as server, server.connect(wire("/completion", many)):
        wait_until(lambda: server.metrics()["llamacpp:requests_deferred"] > 0, "the choices")
        assert server.post("/completion", SHORT)["tokens_predicted"] == 1
        assert server.metrics()["llamacpp:requests_deferred"] > 64


# ---- Blame ----


@pytest.fixture(scope="module")
def capped():
    with serve_scripted(chat_template=heavy.TEMPLATE) as server:
        server.cap_memory(1024)
        yield server


@pytest.mark.parametrize("kind", heavy.KINDS, ids=lambda kind: kind.__name__)
def test_a_heavy_request_works_or_is_blamed_under_a_cap_on_memory(capped, kind):
    path, body, status = kind(1)
    reply = capped.request(path, body)
    assert reply.status == status, reply.text[:500]


@pytest.mark.parametrize("path", ["/completion", "/reins/explain"])
@pytest.mark.parametrize(("letters", "status"), [(17, 200), (20, 400)])
def test_a_patterns_work_just_under_and_just_over(capped, path, letters, status):
    """Each letter doubles the work."""
    text = "a" * letters + "!?"
    fields = {"text": text} if "explain" in path else {"script": f'("{text}" : 999)'}
    body = SHORT | fields | {"banned_regex": [r"(a+)+\d."], "n_predict": len(text)}
    assert capped.request(path, body).status == status


@pytest.mark.parametrize("kind", [heavy.many_values, heavy.enum, heavy.long_text])
def test_a_shortage_of_memory_is_a_503_and_passes(kind):
    with serve_scripted() as server:
        server.cap_memory(server.status_of("VmData") // 1024 + 40)
        assert server.request(*kind(1)[:2]).status == 503
        server.logged("POST .* 503")
        server.cap_memory(1024)
        assert server.post("/completion", SHORT)["tokens_predicted"] == 1


@pytest.mark.parametrize(("count", "status"), [(30_000, 200), (60_000, 400)])
def test_a_grammars_work_under_and_over(capped, count, status):
    body = SHORT | {"grammar": f"root ::= (.?){{{count}}}", "temperature": 0}
    assert capped.request("/completion", body).status == status


# ---- The program ----


def test_a_log_that_nobody_reads_holds_no_request_up(program, tiny):
    command = [program, "serve", "-m", tiny("llama"), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if "listening on" in line)
            client = Client(line.split()[-1])
            kept = http.client.HTTPConnection(client.url.removeprefix("http://"), timeout=60)
            with contextlib.closing(kept):
                for _ in range(2000):
                    kept.request("GET", "/health")
                    assert kept.getresponse().read()
            for _ in range(200):
                process.stderr.readline()
            client.get("/health")
            assert any("lines were dropped" in line for line in process.stderr)
        finally:
            process.kill()


def test_a_model_file_that_is_cut_short_is_named(program, tiny, tmp_path):
    copy = shutil.copy(tiny("llama"), tmp_path)
    with serve(program, "-m", copy, "-t", 1) as server:
        os.truncate(copy, 0)
        server.status = 1
        with server.connect(wire("/completion", SHORT)):
            server.logged("its file was cut short")
            assert server.process.wait(60) != -signal.SIGBUS


@pytest.mark.parametrize(
    ("redirection", "said"), [(">/dev/full", "No space left"), (">&-", "Bad file descriptor")]
)
def test_an_answer_that_cannot_be_written_gives_the_cause(
    program, tiny, tmp_path, redirection, said
):
    trace = tmp_path / "trace"
    flags = ["-m", tiny("llama"), "-p", "hi", "-n", "8", "--ignore-eos", "--trace", trace]
    command = ["sh", "-c", f'"$@" {redirection}', "sh", program, "run", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and f"can't write the output: {said}" in done.stderr
    assert all(json.loads(line) for line in trace.read_text().splitlines())


@pytest.mark.parametrize("name", ["reins", "libreins.so"])
def test_no_library_is_sought_in_the_current_folder(program, name):
    listed = subprocess.check_output(["readelf", "-d", program.parent / name], text=True)
    for folders in re.findall(r"Library r(?:un)?path: \[(.*)\]", listed):
        assert all(folder.startswith("/") for folder in folders.split(":"))
