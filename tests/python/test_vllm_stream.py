"""Streams with rewinds, from an engine in a process of its own."""

import asyncio

import transformers
from cpu_vllm import SETTINGS
from hosting import MODEL, STORY
from vllm import AsyncEngineArgs, SamplingParams
from vllm.v1.engine.async_llm import AsyncLLM

import reins.vllm


async def pieces_of(stream):
    return [piece async for piece in stream]


async def converse(prompt):
    engine = AsyncLLM.from_engine_args(AsyncEngineArgs(**SETTINGS, max_model_len=128))
    try:
        options = [
            {},
            {"banned_strings": ["a beacon of hope"]},
            {"rules": 'replace "beacon of hope" with "pile of stones"'},
        ]
        streams = [
            reins.vllm.Stream(
                engine,
                prompt,
                SamplingParams(max_tokens=16, temperature=0, extra_args={"reins": each}),
            )
            for each in options
        ]
        return streams, await asyncio.gather(*map(pieces_of, streams))
    finally:
        engine.shutdown()


def test_no_piece_is_taken_back(monkeypatch):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    prompt = tokenizer.apply_chat_template(STORY, add_generation_prompt=True)["input_ids"]
    monkeypatch.setenv("VLLM_ENABLE_V1_MULTIPROCESSING", "1")
    streams, pieces = asyncio.run(converse(prompt))
    plain, banned, replaced = ("".join(each).lower() for each in pieces)
    assert "a beacon of hope" in plain
    assert "a beacon" not in banned
    assert "a pile of stones" in replaced
    for stream, sent in zip(streams, pieces, strict=True):
        assert len(sent) > 5 and stream.result.finish == "length"
        assert "".join(sent) == stream.result.text == tokenizer.decode(stream.result.tokens)
