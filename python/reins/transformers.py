"""Reins in Hugging Face `transformers`: `generate` and `stream`, which rewind, and a
`LogitsProcessor` for the model's own `generate`, which can't."""

import inspect
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from reins._arrays import Tokens, token_row
from reins._errors import InputError
from reins._generation import Finish, Generation, Trace
from reins._options import MAX_TOKENS, Option, encode_settings
from reins._rules import Rules
from reins._steering import Steering, variable_of_generate
from reins._vocab import Vocab

__all__ = ["LogitsProcessor", "Result", "Stream", "generate", "vocab_of"]


def vocab_of(model: Any, tokenizer: Any) -> Vocab:
    """A token for each of the model's logits, with the end tokens at which its `generate` stops."""
    return Vocab.from_tokenizer(
        tokenizer,
        size=model.config.get_text_config(decoder=True).vocab_size,
        end=model.generation_config.eos_token_id,
    )


class _Decoder:
    """A causal model and its cache, which follow a sequence back and forth."""

    def __init__(self, model: Any) -> None:
        self._model = model
        parameters = inspect.signature(model.forward).parameters
        # Before transformers named it `cache`, it had a name for each kind of model.
        self._cache_name = next(
            (name for name in ("cache", "cache_params") if name in parameters), "past_key_values"
        )
        self._last_only = {"logits_to_keep": 1} if "logits_to_keep" in parameters else {}
        layers = DynamicCache(config=model.config).layers
        self._can_crop = self._cache_name != "cache_params" and all(
            type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers
        )
        # Given no config, the cache keeps what slides out of a window, which a rewind may need.
        self._cache: Any = DynamicCache() if self._can_crop else None
        self._cached = 0

    def logits_after(self, tokens: list[int]) -> Any:
        """All but the last of `tokens` must be ones that it has read."""
        kept = min(self._cached, len(tokens) - 1)
        with torch.inference_mode():
            if kept < self._cached and self._can_crop:
                self._cache.crop(kept - self._cached)
            elif kept < self._cached:
                self._cache, kept = None, 0
            output = self._model(
                input_ids=torch.tensor([tokens[kept:]], device=self._model.device),
                use_cache=True,
                **{self._cache_name: self._cache},
                **self._last_only,
            )
        self._cache = output.get(self._cache_name)
        self._cached = 0 if self._cache is None else len(tokens)
        return output.logits[0, -1]


def _within_context(
    model: Any, rules: Rules, prompt_length: int, settings: dict[str, Option]
) -> dict[str, Option]:
    """Lowers `max_tokens` to the room that is left, so that the ending is checked for bans."""
    context = getattr(model.config.get_text_config(decoder=True), "max_position_embeddings", None)
    if context is None:
        return settings
    if prompt_length >= context:
        raise InputError(f"the prompt has {prompt_length} tokens, and the context holds {context}")
    Generation(rules, (), trace=None, **settings)  # What follows reads only valid numbers.
    pairs = rules._settings + encode_settings(settings)
    asked = next((float(value) for name, value in reversed(pairs) if name in MAX_TOKENS), -1)
    if 0 <= asked <= context - prompt_length:
        return settings
    others = {name: value for name, value in settings.items() if name != "max_tokens"}
    return others | {"max_tokens": context - prompt_length}


class Stream(Iterator[str]):
    """The text that follows `prompt`, in pieces that are never taken back.

    The model runs only while the next piece is being asked for, so leave the loop to stop it.
    `finish` is None until the end. `settings` and `trace` are those of a `reins.Generation`.
    """

    def __init__(
        self,
        model: Any,
        rules: Rules,
        prompt: Tokens,
        /,
        *,
        trace: Trace | None = None,
        **settings: Option,
    ) -> None:
        if model.config.is_encoder_decoder:
            raise InputError("an encoder-decoder model needs reins.transformers.LogitsProcessor")
        self._tokens: list[int] = token_row(prompt).tolist()
        self._prompt_length = len(self._tokens)
        if not self._tokens:
            raise InputError("the prompt has no tokens")
        settings = _within_context(model, rules, self._prompt_length, settings)
        self.generation = Generation(rules, self._tokens, trace=trace, **settings)
        self.finish: Finish | None = None
        self._decoder = _Decoder(model)

    def __next__(self) -> str:
        while self.finish is None:
            step = self.generation.sample(self._decoder.logits_after(self._tokens))
            del self._tokens[self._prompt_length + step.position :]
            if step.token is not None:
                self._tokens.append(step.token)
            self.finish = step.finish
            if text := self.generation.release():
                return text
        raise StopIteration


@dataclass(frozen=True)
class Result:
    text: str
    finish: Finish
    generation: Generation
    """Has the tokens, their probabilities, the seed and the number of rewinds."""


def generate(
    model: Any, rules: Rules, prompt: Tokens, /, *, trace: Trace | None = None, **settings: Option
) -> Result:
    """All that a `Stream` with these arguments gives."""
    stream = Stream(model, rules, prompt, trace=trace, **settings)
    text = "".join(stream)
    assert stream.finish is not None
    return Result(text, stream.finish, stream.generation)


class LogitsProcessor(transformers.LogitsProcessor):
    """For the model's own `generate`. Reins draws each token, and masks all others.

    `settings` are those of a `reins.Generation`. Row n of a batch takes the seed plus n.
    `pad_token_id` keeps left padding out of the history that the repetition controls see.
    """

    supports_continuous_batching = False

    def __init__(
        self, rules: Rules, /, *, pad_token_id: int | None = None, **settings: Option
    ) -> None:
        self._steering = Steering(rules, settings, pad_token_id)
        self._call: weakref.ref[Any] | None = None

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        # Each call of `generate` makes its own copy of the configuration.
        call = variable_of_generate("generation_config")
        if call is not None and (self._call is None or self._call() is not call):
            self._call = weakref.ref(call)
            self._steering.start_anew()
        chosen = self._steering.choose(
            input_ids.cpu().numpy(), scores.detach().cpu().float().numpy()
        )
        # A new tensor, since the host also reports this one as the model's own logits.
        forced = torch.full_like(scores, -torch.inf)
        forced[range(len(chosen)), chosen] = 0
        return forced
