"""reins.transformers on the real model, and on tiny ones of other kinds."""

import copy
import pickle

import numpy as np
import pytest
import torch
import transformers
from hosting import MODEL, STORY, TWIST, alone, drive, steps_in_c
from manual import python_example

import reins
from reins import _arrays
from reins.transformers import LogitsProcessor, Stream, generate, vocab_of

BANS = ["once upon a time", "lighthouse", "of the", "there was"]


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")


@pytest.fixture(scope="module")
def model():
    torch.set_num_threads(1)
    return transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)


@pytest.fixture(scope="module")
def vocab(model, tokenizer):
    return vocab_of(model, tokenizer)


@pytest.fixture(scope="module")
def rules(vocab):
    return reins.Rules(vocab, script=TWIST, banned_strings=BANS, seed=1, max_tokens=40)


@pytest.fixture(scope="module")
def prompt(tokenizer):
    return tokenizer.apply_chat_template(STORY, add_generation_prompt=True)["input_ids"]


@pytest.fixture(scope="module")
def unrewound(model, rules, prompt):
    return generate(model, rules, prompt, rewind=False).generation.tokens


def uncached(model, prompt):
    @torch.inference_mode()
    def logits(tokens):
        return model(torch.tensor([[*prompt, *tokens]]), use_cache=False).logits[0, -1]

    return logits


def continued(model, prompt, processor, **arguments):
    output = model.generate(
        torch.tensor([prompt]), logits_processor=[processor], max_new_tokens=40, **arguments
    )
    return output[0, len(prompt) :].tolist()


def test_a_script_fires_and_bans_rewind_as_text_streams(model, rules, prompt):
    events = []
    stream = Stream(model, rules, prompt, max_tokens=70, trace=events.append)
    pieces = [next(stream)]
    assert stream.finish is None
    assert len(stream.generation.tokens) < 10
    pieces += stream
    text = "".join(pieces)
    assert ". Then a walrus knocked" in text
    assert not [ban for ban in BANS if ban in text.lower()]
    assert any(event["event"] == "rewind" for event in events)
    assert stream.finish == "length"


def test_python_and_c_agree_on_the_real_logits(tmp_path, model, vocab, prompt):
    options = {"banned_strings": BANS, "seed": 4, "max_tokens": 30, "xtc_probability": 0.2}
    rows = []
    with model.register_forward_hook(lambda _, __, out: rows.append(out.logits[0, -1].numpy())):
        generation = generate(model, reins.Rules(vocab, **options), prompt).generation
    tokens = []
    for position, token in steps_in_c(tmp_path, vocab, rows, options):
        tokens[position:] = [] if token is None else [token]
    assert generation.stat("rewinds") > 0
    assert generation.tokens == tokens


def test_greedy_text_is_the_hosts_own(model, vocab, tokenizer, prompt):
    own = model.generate(torch.tensor([prompt]), max_new_tokens=12, do_sample=False)
    result = generate(model, reins.Rules(vocab), torch.tensor([prompt]), temp=0, max_tokens=12)
    assert (result.text, result.finish) == (tokenizer.decode(own[0, len(prompt) :]), "length")


def test_the_manuals_example(capsys):
    exec(python_example("reins.transformers"), {})
    assert "Tell me a story." in capsys.readouterr().out


def test_tensors_are_not_copied():
    logits = torch.zeros(1, 3, 5, requires_grad=True)
    assert _arrays.logits_row(logits[:, -1]).ctypes.data == logits[0, -1].data_ptr()
    assert _arrays.logits_row(torch.ones(2, dtype=torch.bfloat16)).tolist() == [1, 1]


LETTERS = reins.Vocab([b"<end>", *(bytes([letter]) for letter in b"abcdefg")], end=[0])
SMALL = {"vocab_size": 8, "hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
SMALL |= {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
ATTENTION = {"num_attention_heads": 2, "num_key_value_heads": 1, "intermediate_size": 32}
TINY = {
    "llama": ATTENTION,
    "gpt2": {"n_head": 2, "n_positions": 64},
    "mistral": ATTENTION | {"sliding_window": 4},
    "gemma2": ATTENTION | {"sliding_window": 4, "head_dim": 16},
    "lfm2": ATTENTION | {"layer_types": ["conv", "full_attention"]},
    "mamba": {"state_size": 4},
}


def tiny(kind):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SMALL, **TINY[kind])
    return transformers.AutoModelForCausalLM.from_config(config).eval()


@pytest.mark.parametrize("kind", TINY)
def test_the_cache_follows_rewinds(kind):
    model, prompt = tiny(kind), [1, 2, 3, 4, 5, 6]
    rules = reins.Rules(
        LETTERS, banned_regex=["(.)..?\\1"], temp=3, min_p=0, seed=2, max_tokens=40, ignore_eos=True
    )
    fed, rows = [], []

    def note(_, __, keywords, output):
        fed.append(keywords["input_ids"].shape[1])
        rows.append(output.logits[0, -1])

    with model.register_forward_hook(note, with_kwargs=True):
        result = generate(model, rules, prompt)
    text, _, expected = drive(reins.Generation(rules, prompt), uncached(model, prompt))
    assert result.text == text
    assert result.generation.stat("rewinds") > 5
    np.testing.assert_allclose(np.array(rows), np.array(expected), atol=1e-3)
    assert (set(fed[1:]) == {1}) == (kind not in ["lfm2", "mamba"])


def test_the_context_is_the_limit():
    model, rules = tiny("gpt2"), reins.Rules(LETTERS, ignore_eos=True)
    for settings, count in [({}, 4), ({"max_tokens": 9, "n_predict": 99}, 4), ({"predict": 2}, 2)]:
        result = generate(model, rules, [1] * 60, **settings)
        assert (len(result.text), result.finish) == (count, "length")
    with pytest.raises(reins.InputError, match="context holds 64"):
        generate(model, rules, [1] * 64)
    with pytest.raises(reins.InputError, match="no tokens"):
        generate(model, rules, [])


@pytest.mark.parametrize(
    "arguments",
    [
        {"do_sample": False},
        {"do_sample": True, "temperature": 5.0, "top_k": 3},
        {"num_beams": 2},
        {"prompt_lookup_num_tokens": 4},
    ],
    ids=str,
)
def test_the_processor_decides_however_the_host_samples(model, rules, prompt, unrewound, arguments):
    assert continued(model, prompt, LogitsProcessor(rules), **arguments) == unrewound


def test_the_processor_obeys_the_rules(tokenizer, unrewound):
    text = tokenizer.decode(unrewound)
    assert ". Then a walrus knocked" in text
    assert not [ban for ban in BANS if ban in text.lower()]


@pytest.mark.parametrize("do_sample", [False, True])
def test_assisted_generation(model, rules, prompt, unrewound, do_sample):
    config = copy.deepcopy(model.config)
    config.num_hidden_layers = 28
    assistant = transformers.AutoModelForCausalLM.from_pretrained(
        MODEL, config=config, dtype=torch.float32
    )
    assistant.generation_config.num_assistant_tokens = 3
    passes = []
    with model.register_forward_hook(lambda *_: passes.append(1)):
        tokens = continued(
            model, prompt, LogitsProcessor(rules), assistant_model=assistant, do_sample=do_sample
        )
    assert tokens == unrewound
    # Some drafts were accepted, and some were not.
    assert 40 / 4 < len(passes) < 40


def test_a_padded_batch_whose_rows_end_apart(model, vocab, tokenizer):
    rules = reins.Rules(vocab, banned_strings=BANS, stop=["."], penalty_repeat=1.2, max_tokens=20)
    texts = ["The keeper of", "Water boils at a temperature of one hundred", "The keeper of"]
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    processor = LogitsProcessor(rules, seed=10, pad_token_id=tokenizer.pad_token_id)
    output = model.generate(
        **inputs,
        logits_processor=[processor],
        max_new_tokens=22,
        output_logits=True,
        return_dict_in_generate=True,
    )
    assert output.logits[0].isfinite().all()
    rows = output.sequences[:, inputs["input_ids"].shape[1] :].tolist()
    rows = [row[: row.index(tokenizer.eos_token_id)] for row in rows]
    for place, text in enumerate(texts):
        single = generate(model, rules, tokenizer.encode(text), seed=10 + place, rewind=False)
        assert rows[place] == single.generation.tokens
    assert len({len(row) for row in rows}) > 1


def test_one_processor_serves_call_after_call():
    model = tiny("llama")
    rules = reins.Rules(LETTERS, script='("fade" : 999)', seed=1, max_tokens=40, ignore_eos=True)
    processor, prompt = LogitsProcessor(rules), [1, 2]
    for _ in range(3):
        reply = continued(model, prompt, processor)
        assert reply == alone(rules, uncached(model, prompt), prompt)
        prompt = [*prompt, *reply, 3]


def test_an_encoder_decoder_takes_the_processor():
    config = transformers.T5Config(
        vocab_size=8, d_model=8, d_kv=4, d_ff=8, num_layers=1, decoder_start_token_id=1
    )
    model = transformers.T5ForConditionalGeneration(config).eval()
    rules = reins.Rules(LETTERS, script='("fed" : 999)', stop="fed")
    output = model.generate(
        torch.tensor([[2, 3]]), logits_processor=[LogitsProcessor(rules)], eos_token_id=0
    )
    assert output.tolist() == [[1, 6, 5, 4, 0]]
    with pytest.raises(reins.InputError, match="encoder-decoder"):
        generate(model, rules, [1])


def test_mistakes_show_early(model):
    with pytest.raises(reins.InputError, match="unknown option"):
        LogitsProcessor(reins.Rules(LETTERS), tmep=1)
    with pytest.raises(reins.InputError, match="no end token"):
        LogitsProcessor(reins.Rules(reins.Vocab([b"a"])))
    with pytest.raises(reins.InputError, match="49152 logits, but the vocabulary has 8"):
        continued(model, [1], LogitsProcessor(reins.Rules(LETTERS)))


def test_a_second_call_on_the_first_ones_output_starts_anew(model, vocab, prompt):
    rules = reins.Rules(vocab, script='(" A walrus" : 999)', seed=1, ignore_eos=True)
    asked = {"logits_processor": [reins.transformers.LogitsProcessor(rules)], "max_new_tokens": 6}
    first = model.generate(torch.as_tensor(prompt).reshape(1, -1), **asked)
    second = model.generate(first, **asked)
    assert b"".join(vocab.pieces[token] for token in second[0, -6:]).startswith(b" A walrus")


def test_a_tokenizers_vocabulary_survives_pickling(vocab):
    sent = pickle.loads(pickle.dumps(reins.Rules(vocab, script='(" A walrus" : 999)')))
    assert reins.explain(sent, " A walrus") == reins.explain(
        reins.Rules(vocab, script='(" A walrus" : 999)'), " A walrus"
    )
