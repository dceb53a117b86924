"""Conversations for the tests of chat templates, and two ways to render them."""

import json
import subprocess

BOS, EOS = "<s>", "</s>"
AWKWARD = " <b>\"Grüße\" & '東京' 🙂\\\t\x1b\x7f\u2028\xa0e\u0301 {{ x }}\r\n"

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "tides",
            "description": 'Tides <today> & "tomorrow", for Köln\'s harbour',
            "parameters": {
                "type": "object",
                "properties": {
                    "port": {"type": "string", "description": "Where", "enum": ["Brest", "東京"]},
                    "depth": {"type": "number", "description": "In m", "default": 1e-05},
                    "days": {"type": "array", "description": "When", "items": {"type": "integer"}},
                    "chart": {"type": "boolean", "description": "", "default": False},
                },
                "required": ["port"],
            },
        },
    },
    {
        "type": "function",
        "function": {
            "name": "clock",
            "description": "The time",
            "parameters": {"type": "object", "properties": {}},
        },
    },
]
ARGUMENTS = {
    "port": "it's <東京>",
    "depth": 2.0,
    "days": [1, 1e-07],
    "chart": True,
    "more": {"a": None},
}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def call(name, arguments):
    return {
        "id": "abc123xyz",
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    }


def result(content):
    return said("tool", content, name="tides", tool_call_id="abc123xyz")


SYSTEM, QUESTION = said("system", " Be brief.\n"), said("user", "When is high tide?")
ONE_CALL = said("assistant", "", tool_calls=[call("tides", ARGUMENTS)], reasoning_content="Look.")
TWO_CALLS = said("assistant", None, tool_calls=[call("tides", ARGUMENTS), call("clock", {})])
PARTS = [{"type": "text", "text": "What is "}, {"type": "image"}, {"type": "text", "text": "it? "}]

CHATS = {
    "one turn": {"messages": [QUESTION]},
    "awkward text": {"messages": [said("system", AWKWARD), said("user", AWKWARD)]},
    "thinking on": {"messages": [QUESTION], "variables": {"enable_thinking": True}},
    "thinking off": {"messages": [SYSTEM, QUESTION], "variables": {"enable_thinking": False}},
    "many turns": {
        "messages": [
            *[SYSTEM, QUESTION, said("assistant", "<think>\nHm.\n</think>\n\nAt six.")],
            *[said("user", "Sure?"), said("assistant", "Yes.", reasoning="I am.")],
        ],
        "ending": "closed",
    },
    "out of turn": {"messages": [QUESTION, QUESTION]},
    "parts": {"messages": [said("user", PARTS)]},
    "tools": {"messages": [SYSTEM, QUESTION], "tools": TOOLS},
    "one call": {"messages": [QUESTION, ONE_CALL, result('{"at": "6"}')], "tools": TOOLS},
    "two calls": {"messages": [QUESTION, TWO_CALLS, result("6"), result("5")], "tools": TOOLS},
    "prefill": {"messages": [QUESTION, said("assistant", "It is at \n")], "ending": "prefill"},
    "prefill in parts": {"messages": [QUESTION, said("assistant", PARTS)], "ending": "prefill"},
}


class RefusalError(Exception):
    pass


class Ours:
    """tests/chat/render.c, which ends when its input does."""

    def __init__(self, program):
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __call__(self, template, **chat):
        request = {"template": template, "bos": BOS, "eos": EOS} | chat
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        reply = json.loads(self.process.stdout.readline())
        if "error" in reply:
            raise RefusalError(reply["error"])
        return reply["prompt"]


class Theirs:
    """`apply_chat_template` of transformers."""

    def __init__(self):
        # Importing these takes seconds, which other tests needn't wait for.
        from tokenizers import Tokenizer, models
        from transformers import PreTrainedTokenizerFast

        self.tokenizer = PreTrainedTokenizerFast(
            tokenizer_object=Tokenizer(models.BPE()), bos_token=BOS, eos_token=EOS
        )

    def __call__(self, template, messages, tools=None, variables=None, ending="reply"):
        try:
            return self.tokenizer.apply_chat_template(
                messages,
                tools=tools,
                chat_template=template,
                tokenize=False,
                add_generation_prompt=ending == "reply",
                continue_final_message=ending == "prefill",
                **variables or {},
            )
        except Exception as error:
            raise RefusalError(str(error)) from error


def outcome(render, template, chat):
    """The prompt, or None for a refusal."""
    try:
        return render(template, **chat)
    except RefusalError:
        return None
