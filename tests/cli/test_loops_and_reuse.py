"""The loop guard and the bans on reuse, with real templates and on the real model."""

import json
import re

import pytest
from chats import said
from families import FAMILIES
from outcomes import assert_refused, result
from replaying import replaying
from serving import serve

OLD = "well the kettle sings on a warm stove"
GIVEN = "my boots are full of cold rain"
CHAT = [
    said("system", "You keep an inn."),
    said("user", f"Hello, {GIVEN}."),
    said("assistant", f"{OLD}, and {GIVEN}."),
    said("user", "Tell me about the long road north."),
    said("assistant", "Nobody walks it after dark."),
    said("user", "Why not?"),
]
BANS = {"ban_reuse_words": 4, "ban_reuse_opening": 2}


@pytest.mark.parametrize("name", FAMILIES)
def test_replies_are_found_in_every_template(shared, name):
    family = FAMILIES[name]
    with replaying((shared / "templates" / f"{name}.jinja").read_text()) as replayer:
        prompt = replayer.prompt(CHAT)
        opening, closing = family.thinking or ("", "")
        is_open = opening and prompt.rstrip().endswith(opening.strip())
        start = closing if is_open else ""
        start += "" if closing.endswith(family.answer_header or "") else family.answer_header

        def is_kept(wish):
            bodies = {"/v1/chat/completions": {"messages": CHAT}, "/completion": {"prompt": prompt}}
            answers = [
                replayer.request(start + wish, route, body | BANS | {"max_tokens": 200, "seed": 1})
                for route, body in bodies.items()
            ]
            assert all(answer.status == 200 for answer in answers), answers
            [verdict] = {wish in answer.text for answer in answers}
            return verdict

        assert is_kept(f"So {GIVEN}, on the long road north. You keep an inn.")
        assert not is_kept("So the kettle sings on.")
        assert not is_kept("So it walks it after dark.")
        assert not is_kept("Well the end.")
        assert not is_kept("Nobody walks there.")


def test_a_raw_prompt_in_another_template_gets_a_warning(reins, tiny):
    flags = ["-m", tiny("llama"), "--raw", "-p", "Bot: Hi\nMe: Hi\nBot:", "-n", 1]
    flags += ["--ban-reuse-words", 3]
    assert "reply_header" in reins("run", *flags).stderr
    assert "reply_header" not in reins("run", *flags, "--reply-header", r"\nBot:").stderr


def test_a_template_without_a_header_is_refused(reins, tiny):
    flags = [
        "-m",
        tiny("llama"),
        "-p",
        "Hi",
        "-n",
        1,
        "--chat-template",
        "{{ messages[0].content }}",
    ]
    assert_refused(reins("run", *flags, "--ban-reuse-words", 3), "set reply_header")
    assert reins("run", *flags, "--loop-guard").returncode == 0


def test_a_loop_in_a_templates_reasoning_is_closed(shared):
    thought = "So it must be two, since one and one make two."
    with replaying((shared / "templates" / "Qwen-Qwen3-0.6B.jinja").read_text()) as replayer:
        wish = f"<think>{thought} {thought} {thought}"
        reply, _ = replayer.chat(wish, rules="in reasoning, on loop: end", max_tokens=200)
    assert reply["reasoning_content"] == thought


def runs_of(text, size):
    words = re.findall(r"[\w']+", text.lower())
    return [tuple(words[at : at + size]) for at in range(len(words) - size + 1)]


def test_the_guard_breaks_a_real_loop_and_keeps_what_came_before(reins, real_model):
    command = ["run", "-m", real_model, "--raw", "-p", "The dog ran down the road and", "--json"]
    command += ["-n", 120, "--temp", 0, "--ignore-eos"]
    plain = result(reins(*command))["text"]
    guarded = result(reins(*command, "--preset", "no-loops"))["text"]
    assert len(runs_of(plain, 12)) > len(set(runs_of(plain, 12)))
    assert len(runs_of(guarded, 12)) == len(set(runs_of(guarded, 12)))
    assert guarded.split(".")[0] == plain.split(".")[0]


def test_the_guard_leaves_an_id_and_a_name(reins, chat_model):
    ask = "Write a short email to Mr Featherstonehaugh that confirms order 7741-KX-90318."
    command = ["run", "-m", chat_model, "-p", ask, "-n", 60, "--temp", 0, "--json"]
    plain = result(reins(*command))["text"]
    assert "7741-KX-90318" in plain
    assert result(reins(*command, "--preset", "no-loops"))["text"] == plain


def test_a_real_chat_is_not_repeated(program, chat_model):
    line = "I would be happy to help you with that today."
    turns = [said("user", "Can you help?"), said("assistant", line)]
    body = {"messages": [*turns * 3, turns[0]], "temp": 0, "max_tokens": 24, "trace": True}
    with serve(program, "-m", chat_model) as server:
        plain = server.post("/v1/chat/completions", body)
        banned = server.post("/v1/chat/completions", body | BANS)
    before, after = (reply["choices"][0]["message"]["content"] for reply in (plain, banned))
    assert set(runs_of(before, 4)) & set(runs_of(line, 4))
    assert not set(runs_of(after, 4)) & set(runs_of(line, 4))
    assert runs_of(after, 2)[0] != runs_of(line, 2)[0]
    assert '"by": "reuse"' in json.dumps(banned["trace"])
