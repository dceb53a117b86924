"""Lists of patterns, and the warnings about any list."""

import json

import pytest


@pytest.fixture
def load(reins, tiny, tmp_path):
    """Explains `text` with a list file that holds `saved`."""

    def call(saved, text="-", flag="--banned-regex-file"):
        path = tmp_path / "list"
        path.write_bytes(saved.encode())
        return reins(
            "explain", "-m", tiny("llama"), "--json", "--no-escape", flag, path, "--text", text
        )

    return call


def matches(done):
    assert (done.returncode, done.stderr) == (0, "")
    events = map(json.loads, done.stdout.splitlines())
    return [event["match"] for event in events if "match" in event]


@pytest.mark.parametrize(
    "saved",
    [
        "[A-Z]+ing\n\\bno\\.\n",
        "\ufeff [A-Z]+ing \r\n\r\n\\bno\\.",
        '"[A-Z]+ing",\n"\\bno\\."',
        r'["[A-Z]+ing", "\\bno\\."]',
        '[\n  ["[A-Z]+ing", 0.5],\n  ["\\\\bno\\\\.", 1]\n]\n',
    ],
)
def test_patterns_mean_the_same_however_they_were_saved(load, saved):
    assert matches(load(saved, "Xing, piano. no. x")) == ["Xing", "no."]


@pytest.mark.parametrize(
    ("line", "match"),
    [
        ("""['"]yes""", "'yes"),
        ("""["']yes""", '"yes'),
        ("""["'].{2}['"]""", "'no'"),
        ("""["'][^",]+["']""", "'no'"),
        ("[“”]yes", "“yes"),
        ("[“‘’”]yes", "“yes"),
        ("[[:alpha:]]{3}", "yes"),
        ("[]x]y", "]y"),
        ("[{}]y", "{y"),
        ("[ ]y", " y"),
        (r"\"[^\"]+\"", '"no"'),
        (r'"\w+" he', '"no" he'),
        (r'"say \"[^\"]+\""', 'say "no"'),
        (r"\\boxed", r"\boxed"),
        (r"\/no/", "/no/"),
    ],
)
def test_a_pattern_is_not_taken_for_another_format(load, line, match):
    for saved in (line, f"zzz\n{line}"):
        assert matches(load(saved, f"-{match}, x")) == [match]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("a\n\nb(c\n", 'list:3: the pattern "b(c" is invalid'),
        ("a\nb*\n", 'list:2: the pattern "b*" matches the empty string'),
        ('["a", "b(c"]', 'list: entry 2: the pattern "b(c" is invalid'),
        (r'["a", "\bfoo"]', r"entry 2: in JSON, \b is a backspace; write \\b"),
        (r'["\w+ing"]', "; double each backslash"),
        ('["a]", "b",]', "not valid JSON"),
        ("['foo', 'bar']", "not valid JSON"),
        ("[“foo”, “bar”]", "not valid JSON"),
        ('[{"pattern": "foo"}]', "entry 1 is neither a string"),
        ('# mine\n["foo"]', ":2: JSON after other lines"),
        (r'"\\bfoo\\b",', ":1: doubled backslashes"),
        ('"[^"]+"', ":1: the outer quotes may be part of this pattern"),
        ('"Yes', r"never closed; write \" to match one"),
        ("/foo/gi", ":1: slashes around a pattern"),
        (r'r"\bfoo",', ":1: a Python string"),
    ],
)
def test_a_bad_list_of_patterns_names_the_place_and_the_cause(load, saved, message):
    done = load(saved)
    assert done.returncode == 2
    assert message in done.stderr


def test_the_shared_patterns_load_as_they_are(load, shared):
    saved = (shared / "banlists" / "slop_regexes.txt").read_text()
    found = matches(load(saved, "Not this but. Each a. Every a."))
    assert found == ["Not this but", "Each a", "Every a"]


@pytest.mark.parametrize("flag", ["--banned-string-file", "--banned-regex-file"])
@pytest.mark.parametrize(
    ("entry", "oddity"),
    [
        ("cafe\u0301", "a decomposed character"),
        ("\u1112\u1161\u11ab\u1100\u1173\u11af", "a decomposed character"),
        ("well\u00a0then", "a no-break space"),
        ("tap\u00adestry", "an invisible character"),
        ("\x1bcdelve", "a terminal's escape code"),
    ],
)
def test_an_entry_that_only_looks_plain_gets_a_warning(load, flag, entry, oddity):
    done = load(f"alpha\n{entry}\n", flag=flag)
    assert done.returncode == 0
    assert f"holds {oddity}" in done.stderr


def test_so_does_a_phrase_of_a_script(load):
    done = load('ok\n\x1b[32m# pasted\n("cafe\u0301" : 2)\n', flag="--script")
    escape, accent = done.stderr.splitlines()
    assert "list:2:1: warning: " in escape and "a terminal's escape code" in escape
    assert "list:3:2: warning: " in accent and "a decomposed character" in accent


def test_text_that_is_as_it_looks_gets_no_warning(load):
    assert matches(load(json.dumps(["café", "\u00a0", "नमस्ते", "한글"]), "café.")) == ["café"]
