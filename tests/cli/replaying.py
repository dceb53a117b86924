"""A server whose model wants to write what a test says: tests/server/replaying_model.h."""

import contextlib
import json
import re
import tempfile
from pathlib import Path

from peers import PEER
from serving import launch

CHAT = "/v1/chat/completions"

# A template in Qwen's manner, with reasoning and calls.
TOOL_TEMPLATE = (
    "{% if tools %}<|im_start|>tools\n{{ tools | tojson }}<|im_end|>{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}"
    "{% for call in m.tool_calls or [] %}<tool_call>\n{{ call.function | tojson }}\n</tool_call>"
    "{% endfor %}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if enable_thinking is false %}<think></think>{% endif %}{% endif %}"
)

# What would be a control token in the vocabulary that goes with a template.
MARK = re.compile(
    r"<\|[^<>\s]+>|<[^<>\s]+\|>|<\uff5c[^<>\s]+\uff5c>|\[/?[A-Z_]{4,}\]"
    r"|</?(?:think|tool_call|arg_key|arg_value|(?:start|end)_of_turn)>"
)


def add_delta(message, delta):
    for field in ("content", "reasoning_content"):
        if delta.get(field):
            message[field] = (message.get(field) or "") + delta[field]
    for part in delta.get("tool_calls", []):
        calls = message.setdefault("tool_calls", [])
        if part.pop("index") == len(calls):
            calls.append(part)
        else:
            calls[-1]["function"]["arguments"] += part["function"]["arguments"]


def calls_of(message):
    functions = (call["function"] for call in message.get("tool_calls", []))
    return [(function["name"], json.loads(function["arguments"])) for function in functions]


class Replayer:
    def __init__(self, server, path):
        self.server = server
        self.path = path

    def wish(self, text):
        """What the model is to want in its next reply."""
        self.path.write_text(text, encoding="utf-8", newline="")

    def request(self, wish, route, body):
        self.wish(wish)
        return self.server.request(route, body)

    def chat(self, wish, messages="Hi", stream=False, **fields):
        """The message and the reason that it finished, however it was sent."""
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        body = {"messages": messages, "max_tokens": 3000, "seed": 1} | fields
        self.wish(wish)
        if not stream:
            choice = self.server.post(CHAT, body)["choices"][0]
            return choice["message"], choice["finish_reason"]
        message = {"role": "assistant", "content": None}
        for event in self.server.stream(CHAT, body):
            choice = event["choices"][0]
            add_delta(message, choice["delta"])
        return message, choice["finish_reason"]

    def prompt(self, messages, **fields):
        return self.server.post("/apply-template", {"messages": messages} | fields)["prompt"]


@contextlib.contextmanager
def replaying(template=None, more_marks="", kind="plain", flags=()):
    marks = sorted(set(MARK.findall((template or "") + more_marks)))
    options = ["port=0", "parallel=1", *([f"chat_template={template}"] if template else [])]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "wish"
        env = {"REINS_WISH": str(path), "REINS_MARKS": "·".join(marks)}
        with launch([PEER / "scripted_server", kind, *options, *flags], env) as server:
            yield Replayer(server, path)
