"""For the model runner that gives each request a slot, and lays out its rows anew at each step."""

from typing import Any

import numpy as np
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

from reins.vllm._requests import Model, Request, fetch, force


class SlotProcessor(LogitsProcessor):  # type: ignore[misc]
    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        self._model = Model(vllm_config)
        self._states = req_states
        self._requests: dict[int, Request] = {}

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        # The runner doesn't say when a request leaves, only when its slot is taken again.
        self._requests.pop(req_idx, None)
        if request := self._model.request(sampling_params):
            self._requests[req_idx] = request
        return request is not None

    def apply(self, logits: Any, ctx: Any) -> Any:
        if self._requests.keys().isdisjoint(ctx.idx_mapping_np.tolist()):
            return logits
        slots = ctx.expanded_idx_mapping.tolist()
        offsets = ctx.expanded_local_pos.tolist()
        inputs = ctx.input_ids.cpu().numpy()
        totals = self._states.total_len.gpu.tolist()

        # A request's later rows follow draft tokens, of which a negative one is never accepted.
        drafts = {
            row: inputs[row - offsets[row] + 1 : row + 1]
            for row, slot in enumerate(slots)
            if slot in self._requests
        }
        rows = [row for row, tokens in drafts.items() if (tokens >= 0).all()]
        chosen = []
        for row, scores in zip(rows, fetch(logits, rows), strict=True):
            slot = slots[row]
            history = self._states.all_token_ids.gpu[slot]
            start = int(self._states.prompt_len.np[slot])
            tokens = np.concatenate([history[start : totals[slot]].cpu().numpy(), drafts[row]])
            chosen.append(self._requests[slot].choose(history[:start], tokens, scores))
        force(logits, rows, chosen)
        return logits
