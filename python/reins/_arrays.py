"""Rows of logits and tokens as C reads them. One that already has that form is not copied."""

import sys
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from reins._errors import InputError


class _Array(Protocol):
    def __array__(self) -> Any: ...


Logits: TypeAlias = _Array | Sequence[float]
Tokens: TypeAlias = _Array | Sequence[int]


def _row(values: Any, what: str) -> NDArray[Any]:
    # Whoever has a tensor has imported torch, and others shouldn't have to.
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        values = (values.float() if values.is_floating_point() else values).numpy()
    row = np.asarray(values)
    if row.ndim == 2 and len(row) == 1:
        row = row[0]
    if row.ndim != 1:
        given = f"the shape {row.shape}" if row.ndim else f"a {type(values).__name__}"
        raise InputError(f"{what} must be one row of numbers, not {given}")
    return row


def logits_row(logits: Logits) -> NDArray[np.float32]:
    return np.require(_row(logits, "logits"), np.float32, ["C", "A"])


def token_row(tokens: Tokens) -> NDArray[np.int32]:
    row = _row(tokens, "tokens")
    if row.size and row.dtype.kind not in "iu":
        raise InputError(f"tokens must be integers, not {row.dtype}")
    narrow = np.require(row, np.int32, ["C", "A"])
    if row.dtype != np.int32 and (narrow != row).any():
        raise InputError(f"there is no token {row[narrow != row][0]}")
    return narrow
