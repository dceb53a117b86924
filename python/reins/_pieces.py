"""The bytes and kinds of a Hugging Face tokenizer's tokens, as src/engine/llama/pieces.c gives them
for the same model.

Decoding tokens one at a time would not do: it drops leading spaces, and replaces the bytes of an
unfinished character.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from reins._errors import InputError

# Byte-level BPE writes a printable byte as itself, and the others in turn from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + place): byte for place, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}
_FALLBACK = re.compile(r"<0x([0-9A-Fa-f]{2})>")


def looks_like_markup(piece: bytes) -> bool:
    """Added tokens may also be runs of spaces or newlines, and bans must see those."""
    return len(piece) > 2 and piece[:1] + piece[-1:] in (b"<>", b"[]")


def _steps(decoder: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    if decoder is None:
        raise InputError("the tokenizer has no decoder, so its tokens spell no exact text")
    if decoder["type"] == "Sequence":
        for inner in decoder["decoders"]:
            yield from _steps(inner)
    else:
        yield decoder


class _Spelling:
    """What a tokenizer's decoder does to a token in the middle of a text."""

    def __init__(self, decoder: dict[str, Any] | None) -> None:
        self.byte_level = self.byte_fallback = False
        self.replacements: list[tuple[str, str]] = []
        fused = False
        for step in _steps(decoder):
            kind = step["type"]
            if kind == "ByteLevel":
                self.byte_level = True
            elif kind == "ByteFallback":
                self.byte_fallback = True
            elif kind == "Metaspace":
                self.replacements.append((step["replacement"], " "))
            elif kind == "Replace" and "String" in step["pattern"]:
                self.replacements.append((step["pattern"]["String"], step["content"]))
            elif kind == "Fuse":
                fused = True
            # Once the tokens are fused, Strip touches only the ends of the whole text.
            elif not (kind == "Strip" and fused):
                raise InputError(
                    f"the tokenizer's {kind} decoder doesn't give each token fixed bytes; "
                    "Reins reads byte-level BPE and SentencePiece"
                )

    def of(self, token: str, *, added: bool) -> bytes:
        if self.byte_fallback and (byte := _FALLBACK.fullmatch(token)):
            return bytes.fromhex(byte[1])
        for old, new in self.replacements:
            token = token.replace(old, new)
        if self.byte_level and not added and all(char in _BYTE_OF for char in token):
            return bytes(_BYTE_OF[char] for char in token)
        return token.encode()


def read_pieces(tokenizer: Any, size: int | None) -> tuple[list[bytes], set[int], set[int]]:
    """Returns the pieces, the special tokens and the hidden ones."""
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None:
        raise InputError(
            f"can't read the tokens of a {type(tokenizer).__name__}: it must be a transformers "
            "tokenizer that the tokenizers library backs"
        )
    described = json.loads(backend.to_str())
    spelling = _Spelling(described["decoder"])
    added = {entry["id"]: entry for entry in described["added_tokens"]}
    if size is None:
        size = max(backend.get_vocab().values()) + 1
    unknown = tokenizer.unk_token_id

    pieces, special, hidden = [], set(), set()
    for token in range(size):
        entry = added.get(token)
        text = entry["content"] if entry else backend.id_to_token(token)
        if text is None or token == unknown or (entry and entry["special"]):
            pieces.append((text or f"[PAD{token}]").encode())
            hidden.add(token)
        else:
            pieces.append(spelling.of(text, added=entry is not None))
            if entry and looks_like_markup(pieces[-1]):
                special.add(token)
    return pieces, special, hidden
