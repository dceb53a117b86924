"""reins phrases"""

import json
import math
import random
from collections import Counter

import pytest
from outcomes import assert_refused, log, result

STOCK = "shivers run down her spine"
FILLERS = [f"{a}{b}{c}" for a in "bdfgklmnp" for b in "aeiou" for c in ("xa", "zo", "vi", "qu")]


def replies(*habits, count=6):
    """Each has every habit, between words that are seldom the same."""
    dice = random.Random(str(habits))

    def noise():
        return " ".join(dice.choices(FILLERS, k=12))

    return [" ".join(f"{noise()} {habit}" for habit in habits) + "." for _ in range(count)]


def tavern(texts, user="Go on."):
    lines = [{"user_name": "unused", "character_name": "unused", "chat_metadata": {}}]
    for text in texts:
        lines.append({"name": "Tom", "is_user": True, "mes": user})
        lines.append({"name": "Elara Voss", "is_user": False, "mes": text, "swipes": [text]})
    return "".join(json.dumps(line) + "\n" for line in lines)


def messages(texts):
    turns = [
        ({"role": "user", "content": "Hi"}, {"role": "assistant", "content": t}) for t in texts
    ]
    return [message for turn in turns for message in turn]


@pytest.fixture
def phrases(reins, saved):
    return lambda text, *flags: result(reins("phrases", saved("chat", text), *flags))


def in_parts(texts):
    return [{"role": "assistant", "content": [{"type": "text", "text": text}]} for text in texts]


FORMATS = {
    "SillyTavern": tavern,
    "messages": lambda texts: json.dumps(messages(texts), indent=1),
    "request": lambda texts: json.dumps({"model": "x", "messages": messages(texts)}),
    "a chat a line": lambda texts: "\n".join(
        json.dumps({"messages": messages([t])}) for t in texts
    ),
    "parts": lambda texts: json.dumps(in_parts(texts)),
    "replies": lambda texts: json.dumps([{"choices": [{"message": m}]} for m in in_parts(texts)]),
    "paragraphs": "\n\n".join,
}


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_as_users_save_it(phrases, form):
    text = FORMATS[form](replies(STOCK))
    untidy = "\ufeff\r\n" + text.replace("\n", " \r\n") + "\r\n\r\n"
    assert phrases(text) == phrases(untidy) == [[STOCK, 6]]


def test_phrases_are_ranked_and_openings_marked(phrases):
    texts = replies("voice barely audible", count=9) + replies(STOCK, count=4)
    texts += [f"Ah, a fine question. {text}" for text in replies("", count=3)]
    expected = [["voice barely audible", 9], [STOCK, 4], ["Ah, a fine question", 3, "opening"]]
    assert phrases(tavern(texts)) == expected
    assert phrases(tavern(texts), "--max-phrases", 1) == expected[:1]


def test_the_list_is_one_that_bans_take(reins, saved, tiny):
    listed = reins(
        "phrases", saved("chat", tavern(f"Oh dear me. {text}" for text in replies(STOCK)))
    )
    flags = ["-m", tiny("llama"), "--json", "--banned-string-file", saved("a.json", listed.stdout)]
    trace = reins("explain", *flags, "--text", f"Oh dear me. Then {STOCK}.").stdout.splitlines()
    matches = [event["match"] for event in map(json.loads, trace) if event["event"] == "rewind"]
    assert matches == ["Oh dear me", STOCK]


@pytest.mark.parametrize(
    "habit",
    [
        "Silver Keep",
        "room 101 key",
        "`sudo make install`",
        "and then there was",
        "rusty iron key",  # the user's
        "then. Elara's hand",
        "then. Voss nods",
    ],
)
def test_what_is_left_out(phrases, habit):
    assert phrases(tavern(replies(STOCK, habit), user="Take the rusty iron key.")) == [[STOCK, 6]]


def test_reasoning_and_copies_of_a_chat_do_not_count(reins, saved):
    path = saved("chat", tavern(f"<think>user wants more drama</think>{t}" for t in replies(STOCK)))
    done = reins("phrases", path, path)
    assert result(done) == [[STOCK, 6]]
    assert "in 6 different replies" in log(done)


def test_a_baseline_spares_what_it_has_and_shows_single_words(phrases, saved):
    chat = tavern(replies(STOCK, "front door key", "tapestry"))
    baseline = saved("book.txt", "\n\n".join(replies("front door key", "", "", count=40)))
    assert {entry[0] for entry in phrases(chat)} == {STOCK, "front door key"}
    compared = {entry[0] for entry in phrases(chat, "--baseline", baseline)}
    assert compared - set(FILLERS) == {STOCK, "tapestry"}


def test_a_text_without_spaces(phrases):
    assert phrases(
        "\n\n".join(f"{first}。眼中闪过一丝{last}" for first, last in ("甲乙", "丙丁", "戊己"))
    ) == [["眼中闪过一丝", 3]]


def test_nothing_stands_out(reins, saved):
    done = reins("phrases", saved("chat", "One line."))
    assert result(done) == []
    assert "no phrase stands out" in log(done)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tavern(["a"]) + '{"mes": "cut off', "chat:4: not valid JSON"),
        (tavern(["a"]) + '{"text": "b"}', "chat:4: this JSON is not a chat"),
        ('[{"role": "user", "content": "Hi"}]', "no reply of a model"),
        ("", "no reply of a model"),
        (b"caf\xe9", "UTF-8"),
    ],
)
def test_bad_files(reins, saved, text, message):
    assert_refused(reins("phrases", saved("chat", text)), message)


def test_a_file_named_as_json_is_never_read_as_prose(reins, saved):
    fenced = saved("chat.JSONL", f"```json\n{tavern(['a'])}```")
    assert_refused(reins("phrases", fenced), "chat.JSONL:1: not valid JSON")


def test_any_spaces_join_a_phrase(phrases):
    texts = replies(STOCK)
    texts[:2] = texts[0].replace(" ", "\u00a0"), texts[1].replace(" ", "  ")
    assert phrases(tavern(texts)) == [[STOCK, 6]]


def test_bad_commands(reins, saved, tmp_path):
    assert_refused(reins("phrases"), "name some saved chats")
    assert_refused(reins("phrases", tmp_path / "missing"), "missing")
    empty = saved("empty", "\n")
    assert_refused(
        reins("phrases", saved("chat", "Hi"), "--baseline", empty), "baseline holds no words"
    )


def slow_phrases(texts, given):
    """The manual's definition, for texts of uncommon lower-case words."""
    texts = [tuple(text.split()) for text in dict.fromkeys(texts)]
    uses = Counter(word for text in texts for word in text)
    places = {}
    for index, text in enumerate(texts):
        for at in range(len(text)):
            for end in range(at + 2, min(at + 8, len(text)) + 1):
                places.setdefault(text[at:end], []).append((index, at))
    ranked = []
    for run, found in places.items():
        count = len({index for index, _ in found})
        excess = count / math.prod((uses[word] / uses.total() for word in run), start=uses.total())
        if count >= 3 and excess >= 3 and f" {' '.join(run)} " not in f" {given} ":
            ranked.append((-count * math.log(min(excess, 1e4)), -len(run), found, run, count))
    taken, listed = set(), []
    for *_, found, run, count in sorted(ranked):
        spans = [{(index, at + i) for i in range(len(run))} for index, at in found]
        if 2 * sum(taken.isdisjoint(span) for span in spans) > len(spans):
            taken.update(*spans)
            opens = 2 * sum(at == 0 for _, at in found) > count
            listed.append([" ".join(run), count, *["opening"] * opens])
    return listed


@pytest.mark.parametrize("seed", range(30))
def test_the_ranking_equals_its_slow_twin(phrases, seed):
    dice = random.Random(seed)
    pieces = [" ".join(dice.choices(FILLERS[:25], k=dice.randint(1, 6))) for _ in range(30)]
    texts = [" ".join(dice.choices(pieces, k=dice.randint(1, 8))) for _ in range(40)]
    expected = slow_phrases(texts, pieces[0])
    assert len(expected) > 5
    assert phrases(tavern(texts, user=pieces[0])) == expected
