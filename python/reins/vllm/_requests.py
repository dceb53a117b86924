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
from reins._options import MAX_TOKENS, RULES, Option, Pairs, encode
from reins._rules import Rules, check
from reins._steering import SEEDS
from reins._vocab import Vocab
from reins.vllm._penalties import NO_PENALTIES, Penalties
from reins.vllm._sessions import SESSIONS

_Pairs: TypeAlias = tuple[tuple[str, bytes], ...]

# vLLM's handlers print only what is logged below its own name.
_log = logging.getLogger("vllm.reins")
_RULES_KEPT = 16
SESSION_KEY = "reins_session"
_NOT_CARRIED = (
    "logprobs",
    "prompt_logprobs",
    "structured_outputs",
    "min_tokens",
    "stop_token_ids",
    "bad_words",
    "allowed_token_ids",
)


def _given(params: Any) -> Any:
    return (params.extra_args or {}).get("reins")


def _with_defaults(params: Any, options: Any) -> Pairs:
    """vLLM's own settings are the defaults."""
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
    return encode([*defaults.items(), *options.items()])


def options_for_session(params: Any, room: int) -> dict[str, Any]:
    """All that a request says, as options, since those that carry its reply have settings of their
    own. They are pairs, so that their order holds."""
    lacking = {"n": params.n != 1} | {name: getattr(params, name, None) for name in _NOT_CARRIED}
    if used := [name for name, value in lacking.items() if value]:
        raise InputError(f"reins: {used[0]} is not supported with rewinds")
    own = encode({"stop": params.stop, "logit_bias": params.logit_bias}.items())
    pairs = own + _with_defaults(params, _given(params) or {})
    _check(tuple(pair for pair in pairs if pair[0] not in RULES))
    asked = next((float(value) for name, value in reversed(pairs) if name in MAX_TOKENS), -1)
    pairs += [] if 0 <= asked <= room else [("max_tokens", b"%d" % room)]
    return {"pairs": pairs}


def _read(params: Any) -> tuple[_Pairs, _Pairs]:
    """The rules, and the settings."""
    if SESSION_KEY in params.extra_args:
        pairs = encode(_given(params).get("pairs", []))
    else:
        pairs = _with_defaults(params, _given(params))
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
    except (ValueError, TypeError, AttributeError) as error:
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

    def request(self, params: Any, penalties: Penalties = NO_PENALTIES) -> "Request | None":
        """`penalties` are those that the runner would apply too late."""
        if _given(params) is None:
            return None
        return Request(self, params, self._seeds.randrange(SEEDS), penalties)


class Request:
    def __init__(self, model: Model, params: Any, seed: int, penalties: Penalties) -> None:
        self._model = model
        self._params = params
        self._seed = seed
        self._generation: Generation | None = None
        self._failed = False
        self._penalties = penalties
        self._prompt: list[int] = []
        self._session_name = str(params.extra_args.get(SESSION_KEY, ""))
        if self._session_name in SESSIONS:
            SESSIONS[self._session_name].note_added()

    def _start(self, prompt: Any) -> tuple[Generation, list[int]]:
        rule_pairs, settings = _read(self._params)
        rules = self._model.rules(rule_pairs)
        # What stands in for an image may be no token.
        known = [
            token for token in torch.as_tensor(prompt).tolist() if 0 <= token < len(rules.vocab)
        ]
        chosen: dict[str, Option] = {"seed": self._seed}
        chosen |= {name: value for name, value in settings if (name, value) != ("seed", b"-1")}
        return Generation(rules, known, trace=None, **chosen), known

    def _draw(self, prompt: Any, tokens: NDArray[Any], logits: NDArray[np.float32]) -> int | None:
        if self._session_name:
            session = SESSIONS.get(self._session_name)
            return session.choose(lambda: self._start(prompt), tokens, logits) if session else None
        if self._generation is None:
            self._generation, self._prompt = self._start(prompt)
        logits = self._penalties.apply(logits, self._prompt, tokens)
        return self._generation.propose(tokens, logits).token

    def choose(self, prompt: Any, tokens: NDArray[Any], logits: NDArray[np.float32]) -> int:
        """The token to force after the generated `tokens`. `prompt` is read only once."""
        if not self._failed:
            try:
                if (token := self._draw(prompt, tokens, logits)) is not None:
                    return token
            except Exception as error:
                _log.error("Reins ended a request: %s", error)
                self._failed = True
                if self._session_name in SESSIONS:
                    SESSIONS[self._session_name].error = str(error)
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
