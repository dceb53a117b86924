"""The playground loses nothing that was typed, keeps a chat sound, and is true to the server."""

import json
import signal

from playground import Playground
from playwright.sync_api import expect
from serving import free_port, serve


def test_each_tab_keeps_its_own_work(playground, page, tiny_server):
    playground.rules.fill("# first")
    second = Playground(page.context.new_page(), tiny_server.url)
    second.rules.fill("# second")
    second.page.reload()
    expect(second.rules).to_have_value("# second")
    second.page.close()
    page.reload()
    expect(playground.rules).to_have_value("# first")
    playground.restore("# second")
    expect(playground.rules).to_have_value("# second")


def test_typed_work_outlasts_presets_the_example_and_a_file(playground):
    playground.script.fill("# mine")
    playground.choose("Open a script file", "other.txt", "\ufeff# other\r\n")
    expect(playground.script).to_have_value("# other\n")
    playground.rules.fill("# mine too")
    for seed in (2, 3):
        playground.load({"seed": seed})
    playground.run(playground.button("Run the example").click)
    playground.restore("# mine too")
    expect(playground.script).to_have_value("# other\n")
    playground.restore("# mine · ")
    expect(playground.script).to_have_value("# mine")


def test_rules_that_the_browser_kept_among_the_settings_come_back(playground, page):
    page.add_init_script("""{
        const draft = JSON.parse(sessionStorage.getItem("reins / draft"));
        delete draft.rules;
        draft.values.rules = "temp = 1";
        sessionStorage.clear();
        localStorage.setItem("reins / draft", JSON.stringify(draft));
    }""")
    page.reload()
    expect(playground.rules).to_have_value("temp = 1")


def test_typed_phrases_and_lists_of_one_name_are_all_kept(playground, page):
    playground.field("Banned phrases").fill("typed one")
    for first in (0, 0, 3000):
        listed = "\n".join(f"phrase {n}" for n in range(first, first + 3000))
        playground.choose("Add a file of phrases", "list.txt", listed)
        expect(page.locator("#strings-count")).to_have_text(f"{first + 3001:,}")
    saved = playground.saved_preset()
    playground.load(saved)
    assert playground.field("Banned phrases").input_value().startswith("typed one\n")
    assert playground.saved_preset() == saved


def test_a_chat_stays_sound(playground):
    question = {"role": "user", "content": "hi"}
    playground.load({"messages": [question], "max_tokens": 5, "seed": 1})
    playground.generate()
    playground.button("Reply").click()
    expect(playground.button("Reply")).to_have_count(0)
    playground.button("Generate").click()
    expect(playground.notice).to_contain_text("The last message is empty")
    expect(playground.field("Text of message 3")).to_be_focused()
    assert len(playground.saved_preset()["messages"]) == 3

    playground.field("Text of message 3").fill("x" * 9000)
    playground.button("Generate").click()
    expect(playground.page.get_by_role("alert")).to_contain_text("exceeds")
    expect(playground.button("Reply")).to_be_hidden()


def test_a_misspelt_field_is_named(playground, page):
    playground.load({"prompt": "a", "tempreature": 1, "tools": [], "echo": False})
    said = 'the field "tempreature" is ignored; did you mean "temp"?'
    expect(page.locator("#problems li")).to_have_text([said])


def test_a_server_that_is_down_or_restarted_is_told_as_such(visit, page, program, tiny_model):
    flags = ["-m", tiny_model, "-t", 1, "--port", free_port()]
    with serve(program, *flags, "--top-k", 3) as server:
        playground = visit(server.url)
        playground.load({"prompt": "the", "max_tokens": 3})
    playground.field("Banned phrases").fill("fine")
    expect(page.locator("#problems")).to_contain_text("The server doesn't answer")
    expect(page.locator("#strings-fault")).to_be_empty()
    with serve(program, *flags, "--top-k", 7):
        playground.generate()
    expect(page.locator("#set-top_k")).to_have_attribute("placeholder", "7")
    assert "--top-k 7" in playground.copied("Copy command")


def test_a_server_that_hangs_is_told_as_such(visit, page, program, tiny_model):
    with serve(program, "-m", tiny_model, "-t", 1) as server:
        playground = visit(server.url)
        playground.load({"prompt": "the", "max_tokens": 3})
        server.process.send_signal(signal.SIGSTOP)
        try:
            playground.button("Generate").click()
            expect(page.locator("#silence")).to_contain_text("silent")
        finally:
            server.process.send_signal(signal.SIGCONT)
        expect(playground.tokens.first).to_be_attached()
        expect(page.locator("#silence")).to_be_empty()


def test_a_trace_opened_on_a_phone_comes_into_view(playground, page):
    page.set_viewport_size({"width": 360, "height": 700})
    token = {"event": "token", "pos": 0, "id": 1, "text": "a", "phase": 1, "params": {}}
    playground.open_trace(json.dumps(token | {"adjust": []}))
    expect(playground.tokens.first).to_be_in_viewport()
