"""vLLM's own penalties, for where it would apply them only after Reins has drawn."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Penalties(NamedTuple):
    presence: float = 0
    frequency: float = 0
    repetition: float = 1

    @classmethod
    def of(cls, params: Any) -> "Penalties":
        return cls(params.presence_penalty, params.frequency_penalty, params.repetition_penalty)

    def apply(
        self,
        logits: NDArray[np.float32],
        prompt: Sequence[int],
        output: Sequence[int] | NDArray[Any],
    ) -> NDArray[np.float32]:
        """The first two count the output, and the last the prompt too."""
        if self == NO_PENALTIES:
            return logits
        written, counts = np.unique(np.asarray(output, np.int64), return_counts=True)
        seen = np.union1d(np.asarray(prompt, np.int64), written)
        logits = logits.copy()
        logits[seen] *= np.where(logits[seen] > 0, 1 / self.repetition, self.repetition)
        logits[written] -= self.presence + self.frequency * counts
        return logits


NO_PENALTIES = Penalties()
