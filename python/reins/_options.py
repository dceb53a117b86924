"""Python values as the text that reins_options_set takes, which alone judges them."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import TypeAlias

import numpy as np

from reins._core import OPTIONS
from reins._errors import InputError

Option: TypeAlias = str | bytes | float | Iterable[str | bytes] | Mapping[int, float] | None
"""The value of an option. None leaves it as it was."""

Pairs: TypeAlias = list[tuple[str, bytes]]

LISTS = frozenset(spelling for spelling, _, is_list, _ in OPTIONS if is_list)
KNOWN = frozenset(["grammar", *(spelling for spelling, _, _, _ in OPTIONS)])
RULES = frozenset(["grammar", *(spelling for spelling, _, _, is_rule in OPTIONS if is_rule)])
SAMPLERS = frozenset(spelling for spelling, name, _, _ in OPTIONS if name == "samplers")
MAX_TOKENS = frozenset(spelling for spelling, name, _, _ in OPTIONS if name == "max_tokens")


def _text(name: str, value: object) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes):
        return value
    if name not in LISTS and name not in ("script", "grammar"):
        if isinstance(value, bool | np.bool_):
            return b"true" if value else b"false"
        if isinstance(value, Real):
            return str(value).encode()
    raise InputError(f"{name} can't take a value of the type {type(value).__name__}")


def _entries(name: str, value: Option) -> Iterator[bytes]:
    if isinstance(value, Mapping) and name == "logit_bias":
        for token, bias in value.items():
            yield f"{token}{'' if str(bias).startswith('-') else '+'}{bias}".encode()
    elif isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        yield _text(name, value)
    elif name in ("rules", "script"):
        yield b"\n".join(_text(name, line) for line in value)
    elif name in LISTS:
        yield from (_text(name, entry) for entry in value)
    elif name in SAMPLERS:
        yield b";".join(_text(name, entry) for entry in value)
    else:
        raise InputError(f"{name} takes one value, not a {type(value).__name__}")


def encode(options: Iterable[tuple[str, Option]]) -> Pairs:
    pairs: Pairs = []
    for given, value in options:
        name = given.lower().replace("-", "_")
        if value is not None:
            pairs.extend((name, entry) for entry in _entries(name, value))
    return pairs


def encode_settings(settings: Mapping[str, Option]) -> Pairs:
    """For a generation, which would pass over a rule in silence."""
    pairs = encode(settings.items())
    for name, _ in pairs:
        if name in RULES:
            raise InputError(f"{name} is a rule: give it to reins.Rules")
    return pairs


def split_grammar(pairs: Pairs) -> tuple[Pairs, bytes]:
    """libreins compiles a grammar apart from the options. The last one counts."""
    grammars = [value for name, value in pairs if name == "grammar"]
    return [pair for pair in pairs if pair[0] != "grammar"], grammars[-1] if grammars else b""
