"""Slots on libllama: shared batches, a shared context, and the prompt cache."""

import pytest
from peers import EXACT, SMALL_WINDOW, peer


@pytest.mark.parametrize("unified", [False, True])
@pytest.mark.parametrize(
    ("model", "draft", "options"),
    [
        ("llama", "hybrid", {}),
        ("mamba", None, {}),
        ("hybrid", "llama", {}),
        ("hybrid_with_window", None, SMALL_WINDOW),
        ("delta_net", None, {}),
        ("sliding_window", "llama", SMALL_WINDOW),
        ("sliding_window", None, {"swa_full": "on"}),
    ],
)
def test_each_job_in_a_crowd_writes_what_it_writes_alone(tiny, model, draft, options, unified):
    slots = {"parallel": 4, "kv_unified": int(unified), "ctx_size": 512 if unified else 2048}
    small = {"model_draft": tiny(draft)} if draft else {}
    counts = peer("crowd_walk", tiny(model), seeds=2, **EXACT | options | slots | small)
    assert counts["cached"] > counts["prompt_tokens"] / 10
    assert counts["rewinds"] > 0
    assert (counts["pauses"] > 0) == (unified and model != "mamba")
