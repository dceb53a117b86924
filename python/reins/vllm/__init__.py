"""Reins as a logits processor of vLLM's V1 engine, which finds it by its entry point.

A request turns it on with `extra_args={"reins": {...options}}`, or with that object as JSON text.

`generate` and `Stream` wrap an engine, and give such a request true rewinds.

The engine has had two model runners, each with its own interface for processors. Some releases have
both, and load the same entry point for either.
"""

from importlib import import_module
from typing import Any

from reins.vllm._requests import validate
from reins.vllm._rewinding import Result, Stream, generate
from reins.vllm._sessions import WorkerExtension

__all__ = ["LogitsProcessor", "Result", "Stream", "WorkerExtension", "generate"]


def _interface(module: str) -> list[type]:
    try:
        return [import_module(module).LogitsProcessor]
    except ModuleNotFoundError as error:
        if not module.startswith(f"{error.name}"):
            raise
        return []


_INTERFACES = [
    *_interface("vllm.v1.worker.gpu.sample.logits_processor"),
    *_interface("vllm.v1.sample.logits_processor"),
]


class LogitsProcessor(*_INTERFACES):  # type: ignore[misc]
    """Passes for either interface, and makes the processor that its caller's arguments call for."""

    def __new__(cls, vllm_config: Any, *arguments: Any) -> Any:
        if len(arguments) == 1:
            from reins.vllm._slots import SlotProcessor

            return SlotProcessor(vllm_config, *arguments)
        from reins.vllm._batch import BatchProcessor

        return BatchProcessor(vllm_config, *arguments)

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        validate(sampling_params)
