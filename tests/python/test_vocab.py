"""Vocabularies from Hugging Face tokenizers."""

import sys

import pytest
from hosting import MODEL
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

import reins

TEXT = " Naïve café\n\t日本語 🦭  <b> ▂" + "".join(map(chr, range(0xA0, 0x800, 7)))
WORDS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "▁a", "é"]
LLAMA = [
    decoders.Replace("▁", " "),
    decoders.ByteFallback(),
    decoders.Fuse(),
    decoders.Strip(" ", left=1),
]


def sentencepiece(decoder):
    numbers = {word: token for token, word in enumerate(WORDS)}
    backend = Tokenizer(models.BPE(numbers, [("▁", "a")], unk_token="<unk>", byte_fallback=True))
    backend.normalizer = normalizers.Replace(" ", "▁")
    backend.decoder = decoder
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, unk_token="<unk>", bos_token="<s>", eos_token="</s>"
    )


def spelled(vocab, tokenizer, text):
    return b"".join(vocab.pieces[t] for t in tokenizer.encode(text, add_special_tokens=False))


def test_byte_level_bpe():
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    vocab = reins.Vocab.from_tokenizer(tokenizer)
    assert len(vocab) == 49152
    assert spelled(vocab, tokenizer, TEXT) == TEXT.encode()
    assert [vocab.pieces[token] for token in vocab.end] == [b"<|im_end|>"]
    assert vocab.hidden == vocab.special == set(range(17))
    decoded = tokenizer.backend_tokenizer.decode_batch([[t] for t in range(len(vocab))], False)
    assert [piece.decode(errors="replace") for piece in vocab.pieces] == decoded


def test_every_byte_has_its_token():
    letters = {letter: token for token, letter in enumerate(pre_tokenizers.ByteLevel.alphabet())}
    backend = Tokenizer(models.BPE(letters, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend)
    vocab = reins.Vocab.from_tokenizer(tokenizer)
    assert sorted(vocab.pieces) == [bytes([byte]) for byte in range(256)]
    text = "".join(map(chr, [*range(0x800), *range(0xE000, sys.maxunicode, 0x3FF)]))
    assert spelled(vocab, tokenizer, text) == text.encode()


def test_sentencepiece_with_byte_fallback():
    tokenizer = sentencepiece(decoders.Sequence(LLAMA))
    vocab = reins.Vocab.from_tokenizer(tokenizer)
    assert vocab.pieces[3 + 0xE9] == b"\xe9"
    assert vocab.pieces[-4:] == (b" ", b"a", b" a", "é".encode())
    assert spelled(vocab, tokenizer, TEXT) == TEXT.encode()
    assert (vocab.hidden, vocab.end) == ({0, 1, 2}, {2})


def test_metaspace_and_added_runs_of_spaces():
    tokenizer = sentencepiece(decoders.Metaspace())
    tokenizer.add_tokens(["▁▁▁"])
    vocab = reins.Vocab.from_tokenizer(tokenizer)
    assert vocab.pieces[-3:] == (b" a", "é".encode(), b"   ")


def test_added_tokens_and_logits_past_the_tokenizer():
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    added = ["<think>", "[CALL]", " \n \n \n\t", "Ġnaïveté", AddedToken("<|x|>", special=True)]
    tokenizer.add_tokens(added)
    vocab = reins.Vocab.from_tokenizer(tokenizer, size=49159, end=[0, 2])
    found = [
        (vocab.pieces[token].decode(), token in vocab.special, token in vocab.hidden)
        for token in range(49152, len(vocab))
    ]
    assert found == [
        ("<think>", True, False),
        ("[CALL]", True, False),
        (" \n \n \n\t", False, False),
        ("Ġnaïveté", False, False),
        ("<|x|>", True, True),
        ("[PAD49157]", True, True),
        ("[PAD49158]", True, True),
    ]
    assert vocab.end == {0, 2}
    assert len(reins.Vocab.from_tokenizer(tokenizer, size=100)) == 100


@pytest.mark.parametrize(
    ("tokenizer", "message"),
    [
        (sentencepiece(decoders.WordPiece()), "WordPiece decoder"),
        (sentencepiece(decoders.Strip(" ", left=1)), "Strip decoder"),
        (sentencepiece(None), "no decoder"),
        ("gpt2", "tokens of a str"),
    ],
    ids=range(4),
)
def test_tokens_without_fixed_bytes_are_refused(tokenizer, message):
    with pytest.raises(reins.InputError, match=message):
        reins.Vocab.from_tokenizer(tokenizer)
