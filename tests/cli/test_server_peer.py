"""The same requests to llama-server and to `reins serve`, on the same libllama and model."""

import contextlib
import fnmatch
import json
import re

import pytest
from apis import APIS
from serving import Client, serve_both

# With one thread, the logits don't depend on how many tokens are decoded together.
FLAGS = ["-c", "512", "-np", "2", "-t", "1", "-a", "same", "--metrics", "--api-key", "key"]

# What only llama-server's replies have, as patterns of `path:type`.
# docs/reference/switching.md lists them.
ITS_OWN_SETTINGS = [
    "backend_sampling",
    "chat_format",
    "generation_prompt",
    "grammar_lazy",
    "grammar_triggers",
    "n_discard",
    "n_keep",
    "preserved_tokens",
    "reasoning_format",
    "reasoning_in_content",
    "speculative.types",
    "timings_per_token",
]
ONLY_THE_PEER = [
    *(f"*.{at}.{name}:*" for at in ("params", "generation_settings") for name in ITS_OWN_SETTINGS),
    *(f".{name}:*" for name in ("cors_proxy_enabled", "*ui", "*ui_settings")),
    "*.params.stream:*",
    "*.params.lora:*",
    "*.next_token.#.has_new_line:*",
    ".between.#.timings*",  # it ends each of several choices with timings, and Reins only the last
]


def ask(url, path, body=None, key="key"):
    """The status, the media type and the text of the reply."""
    reply = Client(url).request(path, body, headers={"Authorization": f"Bearer {key}"})
    return reply.status, reply.headers.get_content_type(), reply.text


@contextlib.contextmanager
def both(llama_server, program, model):
    """The URLs of the peer and of Reins."""
    with serve_both(llama_server, program, "-m", model, *FLAGS) as servers:
        yield [server.url for server in servers]


@pytest.fixture(scope="module")
def tiny_pair(llama_server, program, tiny):
    with both(llama_server, program, tiny("llama")) as urls:
        yield urls


@pytest.fixture(scope="module")
def real_pair(llama_server, program, chat_model):
    with both(llama_server, program, chat_model) as urls:
        yield urls


def data_of(text):
    return [
        data if data == "[DONE]" else json.loads(data) for data in re.findall("data: (.*)", text)
    ]


def shape(value, path=""):
    """`path:type` for every value in it."""
    found = {f"{path}:{type(value).__name__}"}
    if isinstance(value, dict):
        found = found.union(*(shape(item, f"{path}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        found = found.union(*(shape(item, f"{path}.#") for item in value))
    return found


def shape_of_reply(media_type, text):
    if media_type != "text/event-stream":
        return shape(json.loads(text))
    first, *between, last = events = data_of(text)
    if last == "[DONE]":
        *between, last = between
    return shape({"first": first, "between": between, "last": last}) | shape(events[-1] == "[DONE]")


def unexplained(paths, patterns):
    return sorted(p for p in paths if not any(fnmatch.fnmatch(p, known) for known in patterns))


TEXT = {"prompt": "the cat", "max_tokens": 4, "temperature": 0}
CHAT = {"messages": [{"role": "user", "content": "the cat"}], "max_tokens": 4, "temperature": 0}
GENERATIONS = [
    ("/completion", TEXT),
    ("/completion", TEXT | {"n_probs": 2, "return_tokens": True}),
    ("/completion", TEXT | {"n_probs": 2, "post_sampling_probs": True}),
    ("/completions", TEXT | {"n": 2}),
    ("/v1/completions", TEXT),
    ("/v1/completions", TEXT | {"logprobs": 2}),
    ("/v1/chat/completions", CHAT),
    ("/v1/chat/completions", CHAT | {"stream_options": {"include_usage": True}}),
    ("/chat/completions", CHAT | {"logprobs": True, "top_logprobs": 2, "n": 2}),
    ("/v1/chat/completions", CHAT | {"timings_per_token": True}),
    ("/completion", TEXT | {"timings_per_token": True}),
    ("/v1/responses", {"input": "the cat", "max_output_tokens": 4, "temperature": 0}),
    ("/v1/messages", CHAT),
]
OTHERS = [
    ("/health", None),
    ("/v1/health", None),
    ("/v1/models", None),
    ("/models", None),
    ("/props", None),
    ("/slots", None),
    ("/completion", TEXT | {"prompt": ["the cat", "the dog"]}),
    ("/nowhere", None),
    ("/completion", {}),
    ("/completion", TEXT | {"prompt": "q" * 600}),
    ("/v1/chat/completions", {}),
    ("/v1/messages/count_tokens", CHAT),
    ("/infill", {"input_prefix": "a", "input_suffix": "b"}),
    ("/lora-adapters", None),
]


@pytest.mark.parametrize(
    ("path", "body"),
    [(path, body | {"stream": on}) for path, body in GENERATIONS for on in (False, True)] + OTHERS,
)
def test_replies_have_all_that_the_peers_have(tiny_pair, path, body):
    theirs, ours = (ask(url, path, body) for url in tiny_pair)
    assert ours[:2] == theirs[:2], ours
    expected, found = shape_of_reply(*theirs[1:]), shape_of_reply(*ours[1:])
    assert unexplained(expected - found, ONLY_THE_PEER) == []


@pytest.mark.parametrize("path", ["/props", "/slots", "/metrics", "/health"])
def test_a_wrong_key_gets_the_same_answer(tiny_pair, path):
    theirs, ours = (ask(url, path, key="other") for url in tiny_pair)
    assert (ours[:2], shape_of_reply(*ours[1:])) == (theirs[:2], shape_of_reply(*theirs[1:]))


def test_the_peers_metrics_are_there(tiny_pair):
    theirs, ours = (re.findall(r"# TYPE (\S+)", ask(url, "/metrics")[2]) for url in tiny_pair)
    assert theirs
    assert set(theirs) - set(ours) == set()


MIXED = "<|im_start|>Grüße, 東京 🙂\n"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/tokenize", {"content": MIXED}),
        ("/tokenize", {"content": MIXED, "add_special": True, "parse_special": False}),
        ("/tokenize", {"content": MIXED, "with_pieces": True}),
        ("/tokenize", {"content": ""}),
        ("/detokenize", {"tokens": [1, 504, 2, 198]}),
        ("/detokenize", {"tokens": []}),
        ("/apply-template", CHAT),
        ("/v1/messages/count_tokens", CHAT | {"system": "Be brief."}),
        (
            "/apply-template",
            {"messages": [*CHAT["messages"], {"role": "assistant", "content": "A"}]},
        ),
    ],
)
def test_tokens_and_prompts_are_the_same(real_pair, path, body):
    theirs, ours = (ask(url, path, body) for url in real_pair)
    assert (ours[0], json.loads(ours[2])) == (200, json.loads(theirs[2]))


def outcome(text, streamed):
    """The text, why it ended, and the tokens counted, from any of the routes."""
    events = [e for e in data_of(text) if e != "[DONE]"] if streamed else [json.loads(text)]
    parts = [part for event in events for part in event.get("choices", [event])]
    holders = [part.get("delta") or part.get("message") or part for part in parts]
    counts = events[-1].get("usage", events[-1])
    return (
        "".join(holder.get("content") or holder.get("text") or "" for holder in holders),
        [parts[-1].get(key) for key in ("finish_reason", "stop_type", "stopping_word")],
        [counts.get(key) for key in ("prompt_tokens", "tokens_evaluated")],
        [counts.get(key) for key in ("completion_tokens", "tokens_predicted")],
    )


QUESTION = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "What is the capital of France?"},
]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/completion", {"prompt": "Once upon a time"}),
        ("/completion", {"prompt": "1, 2, 3,", "stop": ["6,"]}),
        ("/v1/completions", {"prompt": "def add(a, b):"}),
        ("/v1/chat/completions", {"messages": QUESTION}),
    ],
)
def test_greedy_text_is_the_same(real_pair, path, body, stream):
    body = body | {"temperature": 0, "max_tokens": 16, "stream": stream}
    theirs, ours = (outcome(ask(url, path, body)[2], stream) for url in real_pair)
    assert len(theirs[0]) > 4
    assert ours == theirs


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", ["responses", "messages"])
def test_greedy_text_is_the_same_in_the_other_apis(real_pair, name, stream):
    fields = {"temperature": 0, "stream": stream, "headers": {"X-Api-Key": "key"}}
    fields |= {"max_tokens": 16, "max_output_tokens": 16}
    fields |= {"system": "Be brief.", "instructions": "Be brief."}
    theirs, ours = (APIS[name].text(Client(url), "Name a city.", **fields) for url in real_pair)
    assert len(theirs) > 4
    assert ours == theirs
