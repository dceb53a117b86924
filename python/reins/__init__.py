"""Exact control over what a language model writes. Logits in, token out.

The hosts have a module each: `reins.transformers`, `reins.llama_cpp` and `reins.vllm`.
"""

from reins._core import VERSION as _VERSION
from reins._errors import Error, InputError
from reins._files import preset, read_list
from reins._generation import Finish, Generation, Part, Step, explain
from reins._options import Option
from reins._rules import Finding, Rules, check
from reins._vocab import Vocab

__version__ = _VERSION
__all__ = [
    "Error",
    "Finding",
    "Finish",
    "Generation",
    "InputError",
    "Option",
    "Part",
    "Rules",
    "Step",
    "Vocab",
    "check",
    "explain",
    "preset",
    "read_list",
]
