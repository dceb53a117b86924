"""Presets and ban lists, as the program reads them."""

import os
import warnings
from pathlib import Path

from reins import _core
from reins._errors import InputError
from reins._options import KNOWN, Pairs
from reins._vocab import Vocab

_SHIPPED = Path(_core.__file__).with_name("presets")


def _read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{path} has a NUL byte; if it is UTF-16, save it as UTF-8")
    return text


def _find_preset(name: str | os.PathLike[str]) -> Path:
    """A file wins against a shipped preset of the same name."""
    path = Path(name)
    if path.exists() or path.suffix or len(path.parts) != 1:
        return path
    shipped = {each.stem: each for each in sorted(_SHIPPED.glob("*.json"))}
    if found := shipped.get(path.name.strip().lower()):
        return found
    raise InputError(f'there is no file or preset "{path}"; the presets are {", ".join(shipped)}')


def preset(name: str | os.PathLike[str], vocab: Vocab | None = None) -> Pairs:
    """The options of a shipped preset or of a preset's file, to give to `Rules` as `ordered`.

    Several can be added together. `vocab` is needed where `logit_bias` names tokens by their text.
    Fields that only the program or the server can use get a warning.
    """
    path = _find_preset(name)
    text, unread = _read_text(path).encode(), list[str]()
    try:
        pairs = _core.read_preset(text, unread, *([vocab._handle] if vocab else []))
    except InputError as error:
        raise InputError(f"{path}: {error.message}", error.line, error.column) from None
    ignored = {*unread, *(option for option, _ in pairs if option not in KNOWN)} - {"description"}
    if ignored:
        warnings.warn(f"{path}: ignoring {', '.join(sorted(ignored))}", stacklevel=2)
    # As in the server, the scripts of several presets run side by side.
    renamed = {"script": "extra_scripts"}
    return [(renamed.get(option, option), value) for option, value in pairs if option in KNOWN]


def read_list(path: str | os.PathLike[str], *, patterns: bool = False) -> list[str]:
    """The entries of a list's file, for `banned_strings` or, with `patterns`, `banned_regex`."""
    entries = _core.read_list(os.fspath(path), _read_text(Path(path)), patterns)
    return [entry.decode() for _, entry in entries]
