"""The plug-in and the wrapper in a whole vLLM engine."""

import pytest
import transformers
from cpu_vllm import SETTINGS
from hosting import MODEL, STORY, TWIST
from vllm import LLM, SamplingParams

import reins
import reins.transformers
import reins.vllm

BANS = ["once upon a time", "lighthouse", "of the", "there was"]


@pytest.fixture(scope="module")
def engine():
    # Fewer places than requests, and fewer tokens a step than a prompt has.
    return LLM(**SETTINGS, max_model_len=128, max_num_seqs=3, max_num_batched_tokens=24)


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


# ---- With rewinds ----

REWINDING = {
    "banned_strings": ["once upon a time", "there was a small", "of the"],
    "rules": 'replace "lighthouse" with "windmill"',
    "loop_guard": True,
}


@pytest.fixture(scope="module")
def prompt(engine):
    return engine.get_tokenizer().apply_chat_template(STORY, add_generation_prompt=True)[
        "input_ids"
    ]


def test_it_writes_what_a_host_that_rewinds_writes(engine, prompt):
    options = REWINDING | {"reply_header": "<|im_start|>assistant"}
    asked = [
        SamplingParams(max_tokens=40, seed=seed, temperature=0.6, extra_args={"reins": options})
        for seed in range(4)
    ]
    results = reins.vllm.generate(engine, [prompt] * 4, asked)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    rules = reins.Rules(reins.transformers.vocab_of(model, engine.get_tokenizer()), **options)
    settings = {"max_tokens": 40, "temp": 0.6, "top_k": 0, "top_p": 1, "min_p": 0}
    for seed, result in enumerate(results):
        expected = reins.transformers.generate(model, rules, prompt, seed=seed, **settings)
        assert (result.text, result.finish) == (expected.text, expected.finish)
        assert result.tokens == expected.generation.tokens
        assert result.rewinds == expected.generation.stat("rewinds")
    assert sum(result.rewinds for result in results) > 1
    assert any("windmill" in result.text for result in results)
    assert not reins.vllm._sessions.SESSIONS


def test_a_banned_phrases_beginning_is_gone_too(engine, prompt):
    greedy = {"max_tokens": 12, "temperature": 0}
    banning = SamplingParams(
        **greedy, extra_args={"reins": {"banned_strings": ["a beacon of hope"]}}
    )
    plain, banned = reins.vllm.generate(engine, [prompt] * 2, [SamplingParams(**greedy), banning])
    assert "a beacon of hope" in plain.text.lower()
    assert "a beacon" not in banned.text.lower()


@pytest.mark.parametrize(
    ("params", "said"),
    [
        (SamplingParams(n=2), "n is not supported"),
        (SamplingParams(extra_args={"reins": {"tmep": 1}}), "unknown option"),
        (SamplingParams(extra_args={"reins": {"grammar": "root ::= ("}}), "line 1"),
    ],
)
def test_a_reply_that_cannot_be_made_raises_and_leaves_nothing(engine, prompt, params, said):
    with pytest.raises(reins.Error, match=said):
        reins.vllm.generate(engine, [prompt] * 2, [SamplingParams(max_tokens=50), params])
    assert not reins.vllm._sessions.SESSIONS
    assert not engine.llm_engine.has_unfinished_requests()
