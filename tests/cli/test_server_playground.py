"""The routes and the trace's fields that the playground stands on. tests/browser has the page."""

import json
from pathlib import Path

import pytest
from serving import serve

ROOT = Path(__file__).resolve().parents[2]
KEY = {"headers": {"X-Api-Key": "key"}}


@pytest.fixture(scope="module")
def server(program, tiny):
    flags = ["--api-key", "key", "--api-prefix", "/a/b", "--top-k", 7, "--ban", "a secret"]
    with serve(program, "-m", tiny("llama"), "-c", 512, "-t", 1, *flags) as running:
        yield running


def test_the_files_are_in_the_program_and_need_no_key(server):
    files = {"/": ROOT / "web/index.html"}
    files |= {f"/playground/{path.name}": path for path in ROOT.glob("web/[a-z]*.*")}
    files |= {f"/playground/presets/{path.name}": path for path in ROOT.glob("presets/*.json")}
    for route, path in files.items():
        reply = server.request(f"/a/b{route}", headers={"Origin": "http://elsewhere"})
        assert (reply.status, reply.text) == (200, path.read_text())
        assert {".js": "javascript"}.get(path.suffix, path.suffix[1:]) in reply.headers[
            "Content-Type"
        ]
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'none';")
    assert "no file" in server.refusal("/a/b/playground/../CMakeLists.txt", None, 404)


def test_the_prefix_alone_leads_to_the_page(server):
    reply = server.request("/a/b")
    assert (reply.status, reply.headers["Location"]) == (302, "./b/")


def test_the_rest_needs_the_key(server):
    server.refusal("/a/b/reins/options", None, 401)
    server.refusal("/a/b/reins/list", {"text": "a"}, 401)


def test_the_options_are_a_requests_with_the_servers_defaults(server):
    reply = server.get("/a/b/reins/options", **KEY)
    options = {each["name"]: each for group in reply["groups"] for each in group["options"]}
    assert (options["top_k"]["default"], options["top_k"]["given"]) == ("7", True)
    assert (options["temp"]["default"], options["temp"]["given"]) == ("0.8", False)
    assert options["temp"]["fields"] == ["temperature", "temp"]
    assert options["ban_match"]["choices"] == ["substring", "word"]
    assert options["banned_strings"]["given"] and "secret" not in json.dumps(reply)
    assert not {"api_key", "grammar_file", "port"} & options.keys()
    assert reply["presets"] == sorted(f"presets/{p.name}" for p in ROOT.glob("presets/*.json"))
    defaults = {name: each["default"] for name, each in options.items() if "default" in each}
    assert server.post("/a/b/reins/check", defaults, **KEY)["ok"]


@pytest.mark.parametrize(
    ("body", "entries"),
    [
        ({"text": '\ufeff one\r\n\r\n" two ",\r# three'}, ["one", " two ", "# three"]),
        ({"text": '\ufeff[["delve", 0.03], "a\\nb"]'}, ["delve", "a\nb"]),
        ({"text": "[A-Z]+ing", "patterns": True}, ["[A-Z]+ing"]),
        ({"text": ""}, []),
    ],
)
def test_a_list_is_read_as_its_file_would_be(server, body, entries):
    assert server.post("/a/b/reins/list", body, **KEY) == {"entries": entries}


@pytest.mark.parametrize(
    ("flag", "text"), [("string", 'a\n"b'), ("regex", "a\n("), ("string", '["a", 1]')]
)
def test_a_list_is_refused_as_its_file_would_be(server, reins, tmp_path, flag, text):
    (tmp_path / "list").write_text(text)
    body = {"text": text, "name": "list", "patterns": flag == "regex"}
    message = server.refusal("/a/b/reins/list", body, **KEY)
    assert message.startswith("list:")
    assert message in reins("check", f"--banned-{flag}-file", "list", cwd=tmp_path).stderr


@pytest.mark.parametrize("body", [{}, {"text": 1}, {"text": "a\0"}, {"text": "a", "name": 1}])
def test_a_list_must_be_text(server, body):
    assert "text" in server.refusal("/a/b/reins/list", body, **KEY)


def explain(server, **fields):
    return server.post("/a/b/reins/explain", fields, **KEY)["events"]


def test_a_rewind_names_its_pattern(server):
    bans = {"banned_strings": ["mat"], "banned_regex": ["dog", "(?<=the )c\\w+", "s.t"]}
    events = explain(server, text="a cat, the cat ran, sat on a mat", **bans)
    assert [(e["match"], e.get("pattern")) for e in events if e["event"] == "rewind"] == [
        ("cat", "(?<=the )c\\w+"),
        ("sat", "s.t"),
        ("mat", None),
    ]


def test_a_changed_setting_comes_with_its_base(server):
    first, second, _ = explain(server, text="the cat", script="(top_k ~ 2)")
    assert (first["params"], first["base"]) == ({"top_k": 9}, {"top_k": 7})
    assert "base" not in second


def test_a_part_of_a_character_comes_with_its_bytes(server):
    whole, *parts, _ = explain(server, text="a😀")
    assert "bytes" not in whole
    assert bytes(byte for part in parts for byte in part["bytes"]).decode() == "😀"
