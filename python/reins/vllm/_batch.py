"""For the model runner that keeps one batch, and reports requests added, removed and moved."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vllm.v1.sample.logits_processor import LogitsProcessor
from vllm.v1.sample.logits_processor.builtin import process_dict_updates

from reins.vllm._penalties import Penalties
from reins.vllm._requests import Model, Request, fetch, force


@dataclass
class _Row:
    request: Request
    prompt: list[int]
    output: list[int]  # the runner's own list, which it keeps up to date
    expected: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))

    def choose(self, logits: NDArray[np.float32]) -> int:
        # With async scheduling the list has -1 for each token, and the runner fills those in only
        # for processors named on its command line. They are the tokens that were forced.
        tokens = np.array(self.output, np.int32)
        unknown = np.flatnonzero(tokens[: len(self.expected)] < 0)
        tokens[unknown] = self.expected[unknown]
        token = self.request.choose(self.prompt, tokens, logits)
        self.expected = np.append(tokens, np.int32(token))
        return token


class BatchProcessor(LogitsProcessor):  # type: ignore[misc]
    def __init__(self, vllm_config: Any, device: Any, is_pin_memory: bool) -> None:
        self._model = Model(vllm_config)
        self._rows: dict[int, _Row] = {}

    def is_argmax_invariant(self) -> bool:
        return False

    def _new_row(self, params: Any, prompt: list[int] | None, output: list[int]) -> _Row | None:
        request = self._model.request(params, Penalties.of(params))
        return _Row(request, prompt or [], output) if request else None

    def update_state(self, batch_update: Any) -> None:
        process_dict_updates(self._rows, batch_update, self._new_row)

    def apply(self, logits: Any) -> Any:
        if rows := sorted(self._rows):
            fetched = zip(rows, fetch(logits, rows), strict=True)
            force(logits, rows, [self._rows[row].choose(scores) for row, scores in fetched])
        return logits
