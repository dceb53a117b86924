"""Drafts from a schema, and from earlier replies."""

import json

import pytest
from outcomes import result
from serving import serve_scripted, wait_until

SCHEMA = {
    "properties": {
        "customer_sentiment": {"enum": ["satisfied", "frustrated"]},
        "needs_follow_up": {"type": "boolean"},
        "shipping_address": {
            "properties": {"postal_code": {"type": "string", "maxLength": 5}},
            "required": ["postal_code"],
        },
    },
    "required": ["customer_sentiment", "needs_follow_up", "shipping_address"],
}
ASKED = {"prompt": "the cat", "n_predict": 100, "temperature": 0, "cache_prompt": False}


def test_a_schemas_keys_are_drafted_and_the_text_stays(reins, chat_model):
    flags = ["-m", chat_model, "-p", "Describe a late parcel as JSON.", "--seed", 1, "--temp", 0]
    flags += ["--json-schema", json.dumps(SCHEMA), "--reproducible", "--json", "-c", 256, "-n", 80]
    plain, drafted = (
        result(reins("run", *flags, "--spec-type", each)) for each in ["none", "auto"]
    )
    assert drafted["tokens"] == plain["tokens"]
    assert drafted["stats"]["drafters"]["grammar"]["accepted"] > 0.15 * len(plain["tokens"])


@pytest.mark.parametrize("drafter", ["auto", "ngram-mod:ngram_size_n=8,n_min=1"])
def test_earlier_replies_help_later_ones_under_the_same_key_only(drafter):
    with serve_scripted(api_key="one,two", spec_type=drafter) as server:
        replies = [
            server.post("/completion", ASKED, headers={"X-Api-Key": key})
            for key in ["one", "one", "two"]
        ]
    assert len({reply["content"] for reply in replies}) == 1
    first, again, other = (reply["timings"]["draft_n_accepted"] for reply in replies)
    assert again > 60 and max(first, other) < 20


def test_a_seeded_request_does_not_depend_on_earlier_ones():
    with serve_scripted() as server:
        replies = [server.post("/completion", ASKED | {"seed": 1}) for _ in range(2)]
    assert len({reply["timings"]["draft_n"] for reply in replies}) == 1


def test_the_memory_of_replies_is_bounded():
    with serve_scripted() as server:

        def write(count):
            body = {"prompt": "a", "n_predict": 1000, "ignore_eos": True, "cache_prompt": False}
            server.post("/completion", body | {"n": count})
            return server.status_of("VmRSS")

        write(100)
        first = min(write(128) for _ in range(2))
        write(128)
        write(128)
        # The reply's own memory is given back a moment after it is sent.
        wait_until(lambda: server.status_of("VmRSS") < first + 2048, "memory to stay as it was")
