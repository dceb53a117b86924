"""Reins as a logits processor of llama-cpp-python."""

import ctypes
import logging
from functools import partial
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from reins._errors import Error, InputError
from reins._options import Option
from reins._pieces import looks_like_markup
from reins._rules import Rules
from reins._steering import Steering, variable_of_generate
from reins._vocab import Vocab

__all__ = ["LogitsProcessor", "vocab_of"]

_HIDDEN = (
    llama_cpp.LLAMA_TOKEN_ATTR_CONTROL
    | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
    | llama_cpp.LLAMA_TOKEN_ATTR_UNUSED
)


def _piece(vocab: Any, token: int, kind: int) -> bytes:
    # libllama spells an unused token as nothing, which would make it invisible in a trace.
    if kind & llama_cpp.LLAMA_TOKEN_ATTR_UNUSED:
        return bytes(llama_cpp.llama_vocab_get_text(vocab, token))
    # Llama.detokenize has room for only 32 bytes a token, and drops a space after the first one.
    size = -llama_cpp.llama_token_to_piece(vocab, token, None, 0, 0, True)
    room = ctypes.create_string_buffer(size)
    llama_cpp.llama_token_to_piece(vocab, token, room, size, 0, True)
    return room.raw


def vocab_of(llama: Any) -> Vocab:
    """The tokens of a `llama_cpp.Llama`, as the reins program reads them from the same file."""
    vocab = llama_cpp.llama_model_get_vocab(llama.model)
    tokens = range(llama.n_vocab())
    kinds = [llama_cpp.llama_vocab_get_attr(vocab, token) for token in tokens]
    pieces = [_piece(vocab, token, kinds[token]) for token in tokens]
    added = (token for token in tokens if kinds[token] & llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED)
    return Vocab(
        pieces,
        special=(token for token in added if looks_like_markup(pieces[token])),
        hidden=(token for token in tokens if kinds[token] & _HIDDEN),
        end=(token for token in tokens if llama_cpp.llama_vocab_is_eog(vocab, token)),
        tokenize=partial(llama.tokenize, add_bos=False, special=True),
    )


class LogitsProcessor:
    """For the `logits_processor` list of `llama`'s calls. Reins draws each token, and masks all
    others. `settings` are those of a `reins.Generation`.

    The host ignores a processor's exceptions and goes on without it. So a failure ends the output
    instead, is logged, and stays in `error` until the next output begins.
    """

    def __init__(self, llama: Any, rules: Rules, /, **settings: Option) -> None:
        if llama.draft_model is not None:
            raise InputError(
                "with a draft_model, the host doesn't tell a processor which token it asks for"
            )
        if len(rules.vocab) != llama.n_vocab():
            raise InputError(
                f"the rules are for {len(rules.vocab)} tokens, but the model has {llama.n_vocab()}"
            )
        self._rules, self._settings = rules, settings
        self._steering = Steering(rules, settings)
        self._host_grammar: Any = None
        self._end = min(rules.vocab.end)
        self.error: Exception | None = None

    def _follow_grammar(self, grammar: Any) -> None:
        """The host applies its grammar after Reins has chosen, so Reins must know of it."""
        if grammar is not self._host_grammar:
            rules = self._rules
            if grammar is not None:
                rules = Rules(rules.vocab, rules._pairs, grammar=grammar._grammar)
            self._steering, self._host_grammar = Steering(rules, self._settings), grammar

    def __call__(
        self, input_ids: NDArray[np.intc], scores: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        grammar = variable_of_generate("grammar")
        try:
            self._follow_grammar(grammar)
            [token] = self._steering.choose(input_ids[None], scores[None])
            self.error = None
        except (Error, MemoryError) as error:
            logging.getLogger("reins").error("Reins ended the output: %s", error)
            token, self.error = self._end, error
        forced = np.full(len(scores), -np.inf, np.float32)
        if grammar is not None:
            # It aborts the process if its grammar leaves no token, as where Reins ends early.
            forced = scores - np.float32(1e4)
        forced[token] = 0
        return forced
