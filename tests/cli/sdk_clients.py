"""A conversation through each API's official Python package, behind one interface."""

import json
from dataclasses import dataclass

import anthropic
import ollama
import openai


@dataclass
class Turn:
    text: str
    reasoning: str
    calls: list  # of (name, arguments)


class Conversation:
    """`tools` are in the shape of a chat completion's, and `fields` go with every request."""

    def __init__(self, url, question, tools, **fields):
        self.url = url
        self.tools = tools
        self.functions = [tool["function"] for tool in tools]
        self.fields = {"seed": 1} | fields
        self.history = [{"role": "user", "content": question}]
        self.call_ids = []


class ChatCompletions(Conversation):
    def ask(self, stream):
        client = openai.OpenAI(base_url=self.url + "/v1", api_key="none", max_retries=0)
        request = {"model": "m", "messages": self.history, "tools": self.tools}
        request["extra_body"] = self.fields
        if stream:
            with client.chat.completions.stream(**request) as events:
                message = events.get_final_completion().choices[0].message
        else:
            message = client.chat.completions.create(**request).choices[0].message
        self.history.append(message.model_dump(exclude_none=True))
        calls = message.tool_calls or []
        self.call_ids = [call.id for call in calls]
        return Turn(
            message.content or "",
            getattr(message, "reasoning_content", ""),
            [(call.function.name, json.loads(call.function.arguments)) for call in calls],
        )

    def give(self, results):
        for call_id, text in zip(self.call_ids, results, strict=True):
            self.history.append({"role": "tool", "tool_call_id": call_id, "content": text})


class Responses(Conversation):
    def ask(self, stream):
        client = openai.OpenAI(base_url=self.url + "/v1", api_key="none", max_retries=0)
        tools = [{"type": "function", "strict": False} | function for function in self.functions]
        request = {"model": "m", "input": self.history, "tools": tools, "extra_body": self.fields}
        if stream:
            with client.responses.stream(**request) as events:
                said = [e.delta for e in events if e.type == "response.output_text.delta"]
                response = events.get_final_response()
            assert "".join(said) == response.output_text
        else:
            response = client.responses.create(**request)
        self.history += response.output
        calls = [item for item in response.output if item.type == "function_call"]
        self.call_ids = [call.call_id for call in calls]
        return Turn(
            response.output_text,
            "".join(item.content[0].text for item in response.output if item.type == "reasoning"),
            [(call.name, json.loads(call.arguments)) for call in calls],
        )

    def give(self, results):
        for call_id, text in zip(self.call_ids, results, strict=True):
            self.history.append(
                {"type": "function_call_output", "call_id": call_id, "output": text}
            )


class Messages(Conversation):
    def ask(self, stream):
        client = anthropic.Anthropic(base_url=self.url, api_key="none", max_retries=0)
        tools = [
            {"name": f["name"], "description": f["description"], "input_schema": f["parameters"]}
            for f in self.functions
        ]
        request = {"model": "m", "max_tokens": 3000, "messages": self.history, "tools": tools}
        request["extra_body"] = self.fields
        if stream:
            with client.messages.stream(**request) as events:
                message = events.get_final_message()
        else:
            message = client.messages.create(**request)
        self.history.append({"role": "assistant", "content": message.content})
        calls = [block for block in message.content if block.type == "tool_use"]
        assert message.stop_reason == ("tool_use" if calls else "end_turn")
        self.call_ids = [call.id for call in calls]
        return Turn(
            "".join(block.text for block in message.content if block.type == "text"),
            "".join(block.thinking for block in message.content if block.type == "thinking"),
            [(call.name, call.input) for call in calls],
        )

    def give(self, results):
        blocks = [
            {"type": "tool_result", "tool_use_id": call_id, "content": text}
            for call_id, text in zip(self.call_ids, results, strict=True)
        ]
        self.history.append({"role": "user", "content": blocks})


class Ollama(Conversation):
    def ask(self, stream):
        reply = ollama.Client(self.url).chat(
            "m", self.history, tools=self.tools, stream=stream, options=self.fields
        )
        parts = list(reply) if stream else [reply]
        assert [part.done for part in parts] == [False] * (len(parts) - 1) + [True]
        message = ollama.Message(
            role="assistant",
            content="".join(part.message.content for part in parts),
            thinking="".join(part.message.thinking or "" for part in parts),
            tool_calls=[call for part in parts for call in part.message.tool_calls or []],
        )
        self.history.append(message)
        calls = [(call.function.name, call.function.arguments) for call in message.tool_calls]
        return Turn(message.content, message.thinking, calls)

    def give(self, results):
        for call, text in zip(self.history[-1].tool_calls, results, strict=True):
            self.history.append({"role": "tool", "tool_name": call.function.name, "content": text})


CLIENTS = [ChatCompletions, Responses, Messages, Ollama]
