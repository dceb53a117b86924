"""The caller's side of replies that may rewind. _sessions.py says how they work."""

import asyncio
import secrets
import weakref
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from reins._arrays import Tokens, token_row
from reins._errors import Error, InputError
from reins._generation import Finish, Part
from reins.vllm._penalties import Penalties
from reins.vllm._requests import SESSION_KEY, options_for_session
from reins.vllm._sessions import News


@dataclass
class Result:
    """A reply so far. `finish` is None until its end, and `tokens` are those that stand then."""

    parts: list[tuple[Part, str]] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    finish: Finish | None = None
    rewinds: int = 0

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.parts)


class _Reply:
    """A chain of requests. It does no I/O, so that both kinds of engine can drive it."""

    def __init__(self, engine: Any, prompt: Tokens, params: Any) -> None:
        config = engine.vllm_config
        if not config.parallel_config.worker_extension_cls:
            raise InputError('start vLLM with worker_extension_cls="reins.vllm.WorkerExtension"')
        if config.parallel_config.data_parallel_size > 1:
            raise InputError(
                "a reply stays in one worker, so give each replica an engine of its own"
            )
        self._prompt = token_row(prompt).tolist()
        # One place is kept for the token that ends a request.
        room = config.model_config.max_model_len - len(self._prompt) - 1
        if room < 1 or not self._prompt:
            raise InputError(
                f"the prompt has {len(self._prompt)} tokens, and leaves no room or is empty"
            )
        self._options = options_for_session(params, room)
        self._requests = 0
        self.name = secrets.token_hex(16)
        self.penalties = list(Penalties.of(params))
        self.result = Result()
        self.seen = 0  # tokens of the present request

    def next_request(self) -> dict[str, Any]:
        """As the keywords of the engine's call."""
        from vllm import SamplingParams
        from vllm.sampling_params import RequestOutputKind

        params = SamplingParams(
            temperature=0,
            max_tokens=None,
            detokenize=False,
            output_kind=RequestOutputKind.DELTA,
            extra_args={"reins": {} if self._requests else self._options, SESSION_KEY: self.name},
        )
        self._requests += 1
        self.seen = 0
        prompt = {"prompt_token_ids": self._prompt + self.result.tokens}
        return {"request_id": self.request_id, "prompt": prompt, "params": params}

    @property
    def request_id(self) -> str:
        return f"{self.name}-{self._requests}"

    def note(self, output: Any) -> tuple[int, bool]:
        """Returns what the worker is to be told."""
        self.seen += len(output.outputs[0].token_ids)
        if output.outputs[0].finish_reason not in (None, "stop", "length"):
            raise Error(f"vLLM ended the request: {output.outputs[0].finish_reason}")
        return self.seen, output.finished

    def take(self, fields: Sequence[Any], has_ended: bool) -> str:
        """Returns the text that is new."""
        news = News(*fields)
        if news.error is not None:
            raise Error(news.error)
        self.result.parts += [(part, text) for part, text in news.parts]
        if has_ended:
            self.result.tokens, self.result.finish = list(news.tokens), news.finish
            self.result.rewinds = news.rewinds
        return "".join(text for _, text in news.parts)


def _step(engine: Any, running: dict[str, _Reply]) -> None:
    """One step of the engine. `running` has the unfinished replies, by their present requests."""
    ended = {
        running[output.request_id]: running[output.request_id].note(output)
        for output in engine.step()
        if output.request_id in running and output.finished
    }
    if not ended:
        return
    progress = {reply.name: told for reply, told in ended.items()}
    news = engine.collective_rpc("reins_report", args=(progress,))[0]
    for reply in ended:
        del running[reply.request_id]
        reply.take(news[reply.name], has_ended=True)
        if reply.result.finish is None:
            engine.add_request(**reply.next_request())
            running[reply.request_id] = reply


def generate(llm: Any, prompts: Sequence[Tokens], params: Any) -> list[Result]:
    """Replies to these prompts on a `vllm.LLM`, with true rewinds. `params` is one
    `SamplingParams`, or a list with one for each prompt."""
    engine = llm.llm_engine
    each_params = params if isinstance(params, Sequence) else [params] * len(prompts)
    replies = [_Reply(engine, *each) for each in zip(prompts, each_params, strict=True)]
    running: dict[str, _Reply] = {}
    try:
        engine.collective_rpc("reins_open", args=({each.name: each.penalties for each in replies},))
        for reply in replies:
            engine.add_request(**reply.next_request())
            running[reply.request_id] = reply
        while running:
            _step(engine, running)
    finally:
        engine.abort_request(list(running))
        engine.collective_rpc("reins_close", args=([each.name for each in replies],))
    return [reply.result for reply in replies]


class _Reports:
    """Gathers the streams' questions to an engine's worker, so that a step costs one call."""

    def __init__(self) -> None:
        self._progress: dict[str, tuple[int, bool]] = {}
        self._next: asyncio.Task[Any] | None = None

    async def _send(self, engine: Any) -> Any:
        await asyncio.sleep(0)  # The other streams of this step get to ask.
        progress, self._progress, self._next = self._progress, {}, None
        return (await engine.collective_rpc("reins_report", args=(progress,)))[0]

    async def ask(self, engine: Any, name: str, told: tuple[int, bool]) -> Any:
        self._progress[name] = told
        self._next = self._next or asyncio.create_task(self._send(engine))
        try:
            return (await asyncio.shield(self._next))[name]
        finally:
            self._progress.pop(name, None)


_REPORTS: weakref.WeakKeyDictionary[Any, _Reports] = weakref.WeakKeyDictionary()


class Stream:
    """The text that follows `prompt` on an `AsyncLLM`, with true rewinds, in pieces that are never
    taken back. Use it in `async for`, once. Leaving the loop aborts it."""

    def __init__(self, engine: Any, prompt: Tokens, params: Any) -> None:
        self._engine = engine
        self._reply = _Reply(engine, prompt, params)
        self.result = self._reply.result

    async def __aiter__(self) -> AsyncIterator[str]:
        engine, reply = self._engine, self._reply
        reports = _REPORTS.setdefault(engine, _Reports())
        try:
            await engine.collective_rpc("reins_open", args=({reply.name: reply.penalties},))
            while self.result.finish is None:
                request = reply.next_request()
                outputs = engine.generate(request["prompt"], request["params"], reply.request_id)
                async for output in outputs:
                    news = await reports.ask(engine, reply.name, reply.note(output))
                    if text := reply.take(news, output.finished):
                        yield text
        finally:
            await engine.abort(reply.request_id)
            await engine.collective_rpc("reins_close", args=([reply.name],))
