"""The GPU path on tiny models. `make test-gpu` runs this on libllama's first device.

The model with a gated delta net is left out: on lavapipe, llama-server gets its logits wrong too.
"""

import pytest
from outcomes import result
from peers import EXACT, peer
from serving import serve

FLAGS = [part for key, value in EXACT.items() for part in (f"--{key}", value)]
FLAGS += ["-p", "the dog ran on", "-n", 24, "-t", 1, "--raw", "--json", "--ignore-eos", "--temp", 0]


@pytest.fixture(scope="module", autouse=True)
def needs_a_device(reins, tiny):
    done = reins("run", "-m", tiny("llama"), *FLAGS, "-ngl", 99)
    assert done.returncode == 0, done.stderr
    assert "no GPU" not in done.stderr, "this libllama finds no GPU"


@pytest.mark.parametrize("placement", [[], ["-ngl", 1], ["-nkvo"]])
@pytest.mark.parametrize("model", ["llama", "sliding_window", "mamba", "hybrid"])
def test_offloading_gives_the_text_of_the_cpu(reins, tiny, model, placement):
    on_cpu = result(reins("run", "-m", tiny(model), *FLAGS, "-dev", "none"))
    assert result(reins("run", "-m", tiny(model), *FLAGS, *placement))["tokens"] == on_cpu["tokens"]


@pytest.mark.parametrize("model", ["mamba", "hybrid"])
def test_checkpoints_give_the_logits_of_a_fresh_model(tiny, model):
    counts = peer("rewinding_walk", tiny(model), seeds=1, **EXACT)
    assert counts["restores"] > 0 and counts["copies"] > 0


@pytest.mark.parametrize(
    ("model", "draft"), [("llama", "sliding_window"), ("hybrid", "mamba"), ("mamba", "llama")]
)
def test_drafts_change_only_what_the_logits_do(tiny, model, draft):
    options = EXACT | {"model_draft": tiny(draft)}
    counts = peer("speculation_proof", tiny(model), 60, 0.01, seeds=3, **options)
    assert counts["drafted"] > counts["accepted"] > 0


@pytest.mark.parametrize("model", ["llama", "hybrid"])
def test_each_job_in_a_crowd_writes_what_it_writes_alone(tiny, model):
    slots = {"parallel": 4, "kv_unified": 1, "ctx_size": 512}
    assert peer("concurrent_jobs_walk", tiny(model), seeds=1, **EXACT | slots)["cached"] > 0


@pytest.mark.parametrize(("device", "is_promised"), [([], False), (["-dev", "none"], True)])
def test_reproducibility_is_promised_only_on_the_cpu(program, tiny, device, is_promised):
    with serve(program, "-m", tiny("llama"), "-c", 512, "--reproducible", *device) as server:
        assert server.get("/props")["reproducible"] == is_promised
        assert any("a GPU picks its kernels" in line for line in server.log) != is_promised
        body = {"prompt": "the", "seed": 1, "n_predict": 16}
        assert len({server.post("/completion", body)["content"] for _ in range(3)}) == 1
