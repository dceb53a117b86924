"""Each API's request and reply, for tests of what all of them have."""

import json
from collections.abc import Callable
from dataclasses import dataclass


def events_in(text):
    """The objects of a stream in any of the framings, or the one of a whole reply."""
    lines = (line.removeprefix("data: ") for line in text.split("\n"))
    return [json.loads(line) for line in lines if line.startswith("{")]


def data_url(picture):
    return "data:image/png;base64," + picture


def chat_body(text, pictures):
    parts = [{"type": "image_url", "image_url": {"url": data_url(p)}} for p in pictures]
    return {"messages": [{"role": "user", "content": [*parts, {"type": "text", "text": text}]}]}


def responses_body(text, pictures):
    parts = [{"type": "input_image", "image_url": data_url(p)} for p in pictures]
    return {"input": [{"role": "user", "content": [*parts, {"type": "input_text", "text": text}]}]}


def messages_body(text, pictures):
    source = {"type": "base64", "media_type": "image/png"}
    parts = [{"type": "image", "source": source | {"data": p}} for p in pictures]
    return {"messages": [{"role": "user", "content": [*parts, {"type": "text", "text": text}]}]}


def completion_body(text, pictures):
    prompt = {"prompt_string": "<__media__>" * len(pictures) + text, "multimodal_data": pictures}
    return {"prompt": prompt}


def chat_text(event):
    parts = (choice.get("delta") or choice.get("message") or {} for choice in event["choices"])
    return "".join(part.get("content") or "" for part in parts)


def responses_text(event):
    if "output" in event:
        items = [item for item in event["output"] if item["type"] == "message"]
        return "".join(item["content"][0]["text"] for item in items)
    return event["delta"] if event["type"] == "response.output_text.delta" else ""


def messages_text(event):
    return "".join(part.get("text", "") for part in event.get("content", [event.get("delta", {})]))


@dataclass
class Api:
    path: str
    body: Callable  # from a text and a list of images in base64
    text_in: Callable  # an event or a whole reply
    message_in: Callable = lambda error: error["error"]["message"]
    is_chat: bool = True
    stream_path: str | None = None

    def request(self, server, text, pictures=(), stream=False, headers=None, **fields):
        path = (stream and self.stream_path) or self.path
        body = self.body(text, list(pictures)) | {"stream": stream} | fields
        return server.request(path, body, headers=headers)

    def text(self, server, text, pictures=(), **fields):
        reply = self.request(server, text, pictures, **fields)
        assert reply.status == 200, reply.text
        return "".join(map(self.text_in, events_in(reply.text)))

    def refusal(self, server, text, pictures=(), status=400, **fields):
        reply = self.request(server, text, pictures, **fields)
        assert reply.status == status, reply.text
        return self.message_in(reply.json())


APIS = {
    "chat": Api("/v1/chat/completions", chat_body, chat_text),
    "responses": Api("/v1/responses", responses_body, responses_text),
    "messages": Api("/v1/messages", messages_body, messages_text),
    "ollama-chat": Api(
        "/api/chat",
        lambda text, pictures: {
            "messages": [{"role": "user", "content": text, "images": pictures}]
        },
        lambda event: event["message"]["content"],
        lambda error: error["error"],
    ),
    "ollama-generate": Api(
        "/api/generate",
        lambda text, pictures: {"prompt": text, "images": pictures},
        lambda event: event["response"],
        lambda error: error["error"],
    ),
    "completion": Api("/completion", completion_body, lambda e: e["content"], is_chat=False),
    "ollama-raw": Api(
        "/api/generate",
        lambda text, pictures: {"prompt": text, "images": pictures, "raw": True},
        lambda event: event["response"],
        lambda error: error["error"],
        is_chat=False,
    ),
    "kobold": Api(
        "/api/v1/generate",
        lambda text, pictures: {"prompt": text, "images": pictures},
        lambda event: event["results"][0]["text"] if "results" in event else event["token"],
        lambda error: error["detail"]["msg"],
        is_chat=False,
        stream_path="/api/extra/generate/stream",
    ),
}


def twin_of(api):
    """The oldest route that makes the same prompt."""
    return APIS["chat" if api.is_chat else "completion"]
