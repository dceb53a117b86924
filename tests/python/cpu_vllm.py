"""A whole vLLM engine on the real model, on the CPU.

PyPI's vLLM has kernels for CUDA only, so the few that its CPU runner needs are done here in torch.
"""

import os

import torch
from hosting import MODEL
from vllm import _custom_ops

import reins.vllm

SETTINGS = {
    "model": MODEL,
    "dtype": "float32",
    "enforce_eager": True,
    "compilation_config": {"custom_ops": ["none"]},
    "kv_cache_memory_bytes": 1 << 28,
    "gpu_memory_utilization": 0.1,
    "worker_extension_cls": "cpu_vllm.Extension",
}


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


def install_kernels():
    for name, kernel in {
        "init_cpu_memory_env": lambda _: None,
        "compute_slot_mapping_kernel_impl": map_slots,
        "greedy_argmax": lambda logits: logits.argmax(-1),
        "fused_gumbel_argmax": lambda logits, _: logits.softmax(-1).multinomial(1)[:, 0],
    }.items():
        setattr(torch.ops._C, name, kernel)
    _custom_ops.cpu_attn_get_scheduler_metadata = lambda **_: None
    _custom_ops.cpu_attn_reshape_and_cache = store
    _custom_ops.cpu_attention_with_kv_cache = attend


class Extension(reins.vllm.WorkerExtension):
    """A worker in a process of its own imports this module for it, and so gets the kernels too."""


os.environ["VLLM_USE_V2_MODEL_RUNNER"] = "0"
os.environ.setdefault("VLLM_ENABLE_V1_MULTIPROCESSING", "0")
install_kernels()
