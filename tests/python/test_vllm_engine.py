"""A whole vLLM engine on the real model, on the CPU.

PyPI's vLLM has kernels for CUDA only, so the few that its CPU runner needs are done here in torch.
"""

import pytest
import torch
from hosting import MODEL, STORY, TWIST
from vllm import LLM, SamplingParams

BANS = ["once upon a time", "lighthouse", "of the", "there was"]


def map_slots(starts, positions, blocks, slots, block_size):
    rows = torch.repeat_interleave(starts.diff())
    positions = positions[: len(rows)]
    slots[: len(rows)] = blocks[rows, positions // block_size] * block_size + positions % block_size


def store(key, value, key_cache, value_cache, slots, *_, **__):
    size = key_cache.shape[2]
    key_cache[slots // size, :, slots % size] = key[: len(slots)]
    value_cache[slots // size, :, slots % size] = value[: len(slots)]


def attend(query, key_cache, value_cache, output, query_start_loc, seq_lens, block_table, **_):
    for row, length in enumerate(seq_lens.tolist()):
        start, end = query_start_loc[row : row + 2].tolist()
        key, value = (
            cache[block_table[row]].transpose(0, 1).flatten(1, 2)[:, :length]
            for cache in (key_cache, value_cache)
        )
        seen = torch.arange(length) <= torch.arange(length - (end - start), length)[:, None]
        output[start:end] = torch.nn.functional.scaled_dot_product_attention(
            query[start:end].transpose(0, 1), key, value, seen, enable_gqa=True
        ).transpose(0, 1)


@pytest.fixture(scope="module")
def engine():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
        patch.setenv("VLLM_USE_V2_MODEL_RUNNER", "0")
        for name, kernel in {
            "init_cpu_memory_env": lambda _: None,
            "compute_slot_mapping_kernel_impl": map_slots,
            "greedy_argmax": lambda logits: logits.argmax(-1),
            "fused_gumbel_argmax": lambda logits, _: logits.softmax(-1).multinomial(1)[:, 0],
        }.items():
            patch.setattr(torch.ops._C, name, kernel, raising=False)
        patch.setattr("vllm._custom_ops.cpu_attn_get_scheduler_metadata", lambda **_: None)
        patch.setattr("vllm._custom_ops.cpu_attn_reshape_and_cache", store)
        patch.setattr("vllm._custom_ops.cpu_attention_with_kv_cache", attend)
        # Fewer places than requests, and fewer tokens a step than a prompt has.
        yield LLM(
            MODEL,
            dtype="float32",
            enforce_eager=True,
            compilation_config={"custom_ops": ["none"]},
            max_model_len=128,
            max_num_seqs=3,
            max_num_batched_tokens=24,
            kv_cache_memory_bytes=1 << 27,
            gpu_memory_utilization=0.1,
        )


def asking(seed, tokens=50):
    options = {"script": TWIST, "banned_strings": BANS, "stop": "knocked", "seed": seed}
    return SamplingParams(max_tokens=tokens, extra_args={"reins": options})


def replies(engine, *requests):
    done = engine.chat([STORY] * len(requests), list(requests), use_tqdm=False)
    return [each.outputs[0] for each in done]


def test_requests_with_and_without_reins_share_the_batch(engine):
    greedy = SamplingParams(temperature=0, max_tokens=20)
    short, plain, *steered = replies(engine, asking(9, 4), greedy, *map(asking, range(3)))
    assert any(ban in plain.text.lower() for ban in BANS)
    assert not [ban for ban in BANS for reply in [short, *steered] if ban in reply.text.lower()]
    ended = [reply.text for reply in steered if reply.finish_reason == "stop"]
    assert ended
    assert all(text.endswith(" Then a walrus knocked") for text in ended)
    assert len({reply.text for reply in steered}) == 3
    assert replies(engine, asking(2))[0].text == steered[2].text
    assert replies(engine, greedy)[0].text == plain.text


def test_a_bad_request_is_refused_and_the_engine_goes_on(engine):
    with pytest.raises(Exception, match="reins: unknown option"):
        replies(engine, SamplingParams(extra_args={"reins": {"tmep": 1}}))
    assert len(replies(engine, asking(1, 3))[0].token_ids) == 3
