"""A vLLM request's options and generation, whichever model runner has it.

An exception in the worker would stop the engine with everyone's requests. So options are checked
on admission, and whatever fails later ends its own request alone.
"""

import json
import logging
import random
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from reins._errors import InputError
from reins._generation import Generation
from reins._options import RULES, Option, encode
from reins._rules import Rules, check
from reins._steering import SEEDS
from reins._vocab import Vocab

_Pairs: TypeAlias = tuple[tuple[str, bytes], ...]

# vLLM's handlers print only what is logged below its own name.
_log = logging.getLogger("vllm.reins")
_RULES_KEPT = 16


def _given(params: Any) -> Any:
    return (params.extra_args or {}).get("reins")


def _read(params: Any) -> tuple[_Pairs, _Pairs]:
    """The rules, and the settings with vLLM's own as their defaults."""
    options = _given(params)
    if isinstance(options, str):
        try:
            options = json.loads(options)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the options are not JSON: {error}") from None
    if not isinstance(options, Mapping) or not all(isinstance(name, str) for name in options):
        raise InputError("the options must be an object, or the JSON text of one")
    defaults = {
        "temp": params.temperature,
        "top_k": params.top_k,
        "top_p": params.top_p,
        "min_p": params.min_p,
        "max_tokens": params.max_tokens,
        "ignore_eos": params.ignore_eos,
        "seed": None if params.seed is None else params.seed % SEEDS,
    }
    pairs = encode([*defaults.items(), *options.items()])
    return (
        tuple(pair for pair in pairs if pair[0] in RULES),
        tuple(pair for pair in pairs if pair[0] not in RULES),
    )


def _check(pairs: _Pairs) -> None:
    for finding in check(None, pairs):
        if finding.is_error:
            raise InputError(finding.message, finding.line, finding.column)


_check_rules = lru_cache(_RULES_KEPT)(_check)


def validate(params: Any) -> None:
    if _given(params) is None:
        return
    try:
        rules, settings = _read(params)
        _check(settings)
        _check_rules(rules)
    except ValueError as error:
        raise InputError(f"reins: {error}") from None


class Model:
    """What the requests of one engine share. It costs nothing until one asks for Reins."""

    def __init__(self, vllm_config: Any) -> None:
        self._config = vllm_config.model_config
        # Every rank of a parallel model draws each token, so all must come by the same seeds.
        replica = vllm_config.parallel_config.data_parallel_rank
        self._seeds = random.Random(f"{self._config.seed} {replica}")
        self.rules = lru_cache(_RULES_KEPT)(lambda pairs: Rules(self._vocab, pairs))

    @cached_property
    def _vocab(self) -> Vocab:
        from vllm.tokenizers import cached_tokenizer_from_config

        tokenizer = cached_tokenizer_from_config(self._config)
        if tokenizer is None:
            raise InputError("the engine has no tokenizer")
        more = self._config.try_get_generation_config().get("eos_token_id")
        ends = {tokenizer.eos_token_id, *(more if isinstance(more, list) else [more])} - {None}
        if not ends:
            raise InputError("the model has no end token")
        return Vocab.from_tokenizer(tokenizer, size=self._config.get_vocab_size(), end=ends)

    def request(self, params: Any) -> "Request | None":
        if _given(params) is None:
            return None
        return Request(self, params, self._seeds.randrange(SEEDS))


class Request:
    def __init__(self, model: Model, params: Any, seed: int) -> None:
        self._model = model
        self._params = params
        self._seed = seed
        self._generation: Generation | None = None
        self._failed = False

    def _start(self, prompt: Any) -> Generation:
        rule_pairs, settings = _read(self._params)
        rules = self._model.rules(rule_pairs)
        # What stands in for an image may be no token.
        known = [
            token for token in torch.as_tensor(prompt).tolist() if 0 <= token < len(rules.vocab)
        ]
        chosen: dict[str, Option] = {"seed": self._seed}
        chosen |= {name: value for name, value in settings if (name, value) != ("seed", b"-1")}
        return Generation(rules, known, trace=None, **chosen)

    def choose(self, prompt: Any, tokens: NDArray[Any], logits: NDArray[np.float32]) -> int:
        """The token to force after the generated `tokens`. `prompt` is read only once."""
        if not self._failed:
            try:
                self._generation = self._generation or self._start(prompt)
                token = self._generation.propose(tokens, logits).token
                assert token is not None
                return token
            except Exception as error:
                _log.error("Reins ended a request: %s", error)
                self._failed = True
        end: int | None = getattr(self._params, "eos_token_id", None)
        return min(self._params.all_stop_token_ids, default=0) if end is None else end


def fetch(logits: Any, rows: Sequence[int]) -> NDArray[np.float32]:
    """These rows on the CPU, in one transfer."""
    wanted = logits if len(rows) == len(logits) else logits[rows]
    fetched: NDArray[np.float32] = wanted.cpu().float().numpy()
    return fetched


def force(logits: Any, rows: Sequence[int], tokens: Sequence[int]) -> None:
    logits[rows] = -torch.inf
    logits[rows, tokens] = 0
