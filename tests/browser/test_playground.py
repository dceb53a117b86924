"""The playground in Chromium, on a real server: writing rules, and watching them act."""

import re
from pathlib import Path

import pytest
from playground import writing
from playwright.sync_api import expect
from serving import serve

REAL_MODEL = Path(__file__).resolve().parents[2] / ".deps/models/default.gguf"
TWO_PHASES = '("the cat" : 999)\n"cat"\n(-1: temp ~ 0.5)'


def test_write_a_script_see_its_error_fix_it_and_see_a_rewind(playground, page):
    playground.script.fill('("the cat sat" : 999)\n"sat"\n(-1: tmep ~ 0.5)')
    faulty = page.locator("#script-copy > .error")
    expect(faulty).to_have_text("(-1: tmep ~ 0.5)")
    expect(faulty.locator(".fault")).to_have_text("tmep")
    expect(faulty.locator(".remark")).to_have_attribute("data-text", re.compile("mean `temp`"))
    expect(playground.script).to_have_accessible_description(re.compile("Line 3 error: unknown"))

    # Generate goes to the error, so the fix can be typed at once.
    playground.button("Generate").click()
    expect(playground.script).to_be_focused()
    for key in ["Delete"] * 4 + list("temp"):
        page.keyboard.press(key)
    expect(page.locator("#script-findings li")).to_have_count(0)
    expect(faulty).to_have_count(0)
    assert playground.tokens.count() == 0

    playground.field("Banned phrases").fill("CAT SAT")
    playground.generate()
    struck = page.locator(".pane del").first
    expect(struck).to_have_text(" cat sat")
    expect(struck).to_have_css("text-decoration-line", "line-through")
    expect(page.locator(".pane del + .cause").first).to_have_text("ban “cat sat”")
    assert playground.text().startswith("the") and "cat sat" not in playground.text()
    playground.field("Show rewound").uncheck()
    expect(struck).to_be_hidden()


def test_the_first_click_runs_an_example_on_a_real_model(visit, page, program):
    with serve(program, "-m", REAL_MODEL, "-c", 1024) as server:
        playground = visit(server.url)
        playground.run(playground.button("Run the example").click)
    assert " Then the lamp went out" in playground.text()
    expect(page.locator(".findings li")).to_have_count(0)
    expect(page.locator(".pane .written").first).to_be_visible()


def test_the_text_that_stands_is_the_servers(playground, tiny_server, page):
    request = {"prompt": "the", "seed": 3, "max_tokens": 300, "ignore_eos": True}
    request |= {"banned_strings": ["ma"], "banned_regex": ["\\n[a-m ]", "d[^.]{0,9}?s"]}
    request |= {"logit_bias": [["\n", 2]]}
    playground.load(request)
    playground.generate()
    reply = tiny_server.post("/completion", request)
    assert playground.text() == reply["content"]
    causes = page.locator(".pane .cause").all_text_contents()
    assert len(causes) == reply["timings"]["rewind_n"]
    assert set(causes) == {"ban “ma”", "pattern \\n[a-m ]", "pattern d[^.]{0,9}?s"}
    # A line break that was taken back breaks no line.
    lines = page.locator(".pane .text > div").count()
    assert lines == len(reply["content"].removesuffix("\n").split("\n"))


def test_markup_and_control_characters_stay_text(playground, page):
    markup = "<script>document.title='x'</script><img src=x onerror=alert(1)><b>&amp;"
    playground.load(writing(markup + "\x1b[2J\u202e歪😀") | {"script": f"# {markup}"})
    playground.generate()
    assert playground.text() == markup + "\\x1B[2J\\u202E歪😀"
    playground.tokens.first.click()
    expect(playground.details.get_by_role("heading", level=2)).to_have_text("<")
    playground.script.fill(f"({markup})")
    expect(page.locator("#script-findings")).to_contain_text("<script>")
    expect(page.locator("main :is(script, img, b)")).to_have_count(0)
    assert page.title() == "Reins playground"


def test_a_token_tells_what_was_in_force(playground, page):
    playground.script.fill(TWO_PHASES)
    playground.generate()
    forced = page.locator(".pane .forced")
    assert "".join(forced.all_text_contents()) == "the cat"
    forced.first.hover()
    expect(playground.details).to_contain_text("forced by the script")
    alternatives = playground.details.get_by_role("table", name="Alternatives")
    expect(alternatives.locator(".chosen")).to_have_text(re.compile(r"^the<?[\d.]+%$"))
    assert alternatives.get_by_role("row").count() >= 5
    expect(playground.details).to_contain_text('the+999line 1 ("the cat" : 999)')
    expect(page.locator("[data-lit]")).to_have_text('("the cat" : 999)')

    second = page.locator(".pane [data-phase='2']")
    colour = "node => getComputedStyle(node).backgroundColor"
    assert second.evaluate(colour) != forced.last.evaluate(colour)
    second.click()
    expect(playground.details).to_contain_text("temp1.3base 0.8")
    expect(page.locator(".lane.changes")).to_have_text("temp1.3")
    playground.button("line 2").click()
    expect(playground.script).to_be_focused()
    assert playground.script.evaluate("node => node.selectionStart") == TWO_PHASES.index('"cat"')
    page.keyboard.press("Escape")
    expect(page.locator(".lane.changes")).to_have_text("temp0.8 to 1.3")


def test_drafted_tokens_are_marked_as_the_server_counts_them(playground, tiny_server, page):
    request = writing("the cat sat on the mat. " * 6) | {"temp": 0, "spec_type": "ngram-simple"}
    request |= {"spec_ngram_size_n": 2, "spec_ngram_size_m": 4}
    playground.load(request)
    playground.generate()
    accepted = tiny_server.post("/completion", request)["timings"]["draft_n_accepted"]
    assert page.locator(".pane .drafted").count() == accepted > 0
    page.locator(".pane .drafted").first.hover()
    expect(playground.details).to_contain_text("drafted by grammar")


def test_it_works_by_keyboard(playground, page):
    playground.script.fill(TWO_PHASES)
    playground.run(lambda: page.keyboard.press("Control+Enter"))
    text = page.get_by_role("group", name="Generated text")
    # Tab is not the editor's to keep.
    for _ in range(40):
        page.keyboard.press("Tab")
        if text.evaluate("node => node === document.activeElement"):
            break
    expect(text).to_be_focused()
    said = page.locator("#announcer")
    page.keyboard.press("ArrowRight")
    expect(said).to_have_text(re.compile("^the, position 0, phase 1, .*%, forced by the script$"))
    page.keyboard.press("Shift+ArrowRight")
    expect(said).to_contain_text("phase 2")
    expect(said).to_contain_text("temp 1.3")
    expect(playground.details).to_contain_text("phase 2, after line 2")
    page.keyboard.press("Tab")
    page.keyboard.press("End")
    slider = page.get_by_role("slider", name="Timeline")
    expect(slider).to_have_attribute("aria-valuetext", re.compile("ends the output$"))
    expect(playground.tokens.last).to_contain_class("selected")


def test_every_control_has_a_name(playground, page):
    playground.generate()
    playground.field("Chat").check()
    page.locator("details").evaluate_all("all => all.forEach((node) => (node.open = true))")
    tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    roles = {"button", "textbox", "searchbox", "combobox", "checkbox", "radio", "slider"}
    names = [node["name"]["value"] for node in tree if node.get("role", {}).get("value") in roles]
    assert len(names) > 80 and all(names)


def test_settings_come_from_the_option_table(playground, tiny_server, page):
    playground.field("Find a setting").fill("repetition-penalty")
    expect(page.locator(".setting:visible")).to_have_count(2)  # it, and its range
    penalty = playground.field("penalty_repeat")
    expect(penalty).to_have_attribute("placeholder", "1")
    expect(penalty).to_have_accessible_description(re.compile("^divides the logit"))
    penalty.fill("1,5")
    expect(page.locator("#problems")).to_contain_text("penalty_repeat")
    expect(penalty).to_have_attribute("aria-invalid", "true")
    penalty.fill("5")
    playground.generate()
    request = {"prompt": "the", "seed": 1, "max_tokens": 40}
    texts = [tiny_server.post("/completion", request | {"rep_pen": n})["content"] for n in (5, 1)]
    assert playground.text() == texts[0] != texts[1]


def test_two_runs_with_one_seed_stand_side_by_side(playground, page):
    playground.load({"prompt": "the", "max_tokens": 40, "ignore_eos": True})
    playground.generate()
    playground.button("Pin").click()
    playground.generate()
    expect(page.locator("#comparison")).to_have_text("The runs wrote the same tokens.")

    playground.script.fill('("QQ" : 999)')
    playground.generate()
    left, right = page.locator(".pane").all()
    assert left.bounding_box()["x"] < right.bounding_box()["x"]
    seeds = {re.search(r"seed \d+", pane.inner_text())[0] for pane in (left, right)}
    assert len(seeds) == 1
    expect(page.locator("#comparison")).to_have_text("The runs part at the first token.")
    right.get_by_role("button", name="Close").click()
    expect(page.locator(".pane")).to_have_count(1)
    assert "QQ" not in playground.text()


def test_a_run_is_compared_with_itself_without_rules(playground, page):
    playground.generate()
    plain = playground.text()
    playground.script.fill('" "\n("QQ" : 999)')
    playground.generate()
    playground.run(playground.button("Compare without rules").click)
    assert playground.text(0) == plain != playground.text(1)
    expect(page.locator("#comparison")).to_contain_text("The runs part after")
    expect(page.locator(".pane").last.locator(".parting")).to_have_text("Q")


def test_an_answer_joins_the_chat(playground, page):
    chat = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "the "}]
    playground.load({"messages": chat, "max_tokens": 5, "seed": 1})
    playground.generate()
    playground.button("Reply").click()
    page.keyboard.type("and?")
    assert playground.saved_preset()["messages"] == [
        chat[0],
        {"role": "assistant", "content": "the " + playground.text()},
        {"role": "user", "content": "and?"},
    ]


def test_stop_ends_the_run_on_the_server(visit, page, program, tiny_model):
    with serve(program, "-m", tiny_model, "-c", 100_000, "-t", 1) as server:
        playground = visit(server.url)
        playground.load({"prompt": "the", "ignore_eos": True})
        playground.button("Generate").click()
        expect(playground.tokens.nth(10)).to_be_attached()
        playground.button("Stop").click()
        expect(page.locator(".status")).to_contain_text("stopped")
        server.logged("/v1/completions 499")


def test_failures_are_told_and_lose_nothing(visit, page, program, tiny_model):
    with serve(program, "-m", tiny_model, "-c", 256, "-t", 1) as server:
        playground = visit(server.url)
        playground.load({"prompt": "x" * 999, "script": "# mine"})
        playground.button("Generate").click()
        expect(page.get_by_role("alert")).to_contain_text("exceeds the available context")
        page.reload()
        expect(playground.script).to_have_value("# mine")
    playground.button("Generate").click()
    expect(page.locator("#problems")).to_contain_text("The server doesn't answer")


def test_it_works_under_a_prefix_and_with_a_key(visit, page, program, tiny_model):
    flags = ["-m", tiny_model, "-t", 1, "--api-prefix", "/my/llm", "--api-key", "sésame"]
    with serve(program, *flags) as server:
        playground = visit(server.url.removesuffix("/my/llm") + "/my/llm")
        key = playground.field("This server needs an API key")
        key.fill("wrong")
        key.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("The server doesn't know that key.")
        key.fill("sésame ")
        key.press("Enter")
        playground.load(writing("open"))
        page.reload()
        playground.generate()
    assert playground.text() == "open"


def test_it_waits_for_the_model(visit, page, tiny_server):
    loading = {"error": {"code": 503, "message": "Loading model"}}
    page.route("**/reins/options", lambda route: route.fulfill(status=503, json=loading))
    playground = visit(tiny_server.url)
    expect(page.get_by_text("Loading model")).to_be_visible()
    page.unroute("**/reins/options")
    expect(playground.button("Generate")).to_be_visible()


@pytest.mark.parametrize(("scheme", "is_bright"), [("light", True), ("dark", False)])
def test_it_fits_a_phone_in_either_scheme(playground, page, scheme, is_bright):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 340, "height": 700})
    playground.script.fill(f"{TWO_PHASES} # {'long' * 40}")
    playground.generate()
    expect(playground.tokens.first).to_be_in_viewport()
    playground.tokens.first.click()
    expect(playground.details).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.search(r"\d+", paper)[0]) > 128) == is_bright


def test_the_coloured_copy_lies_under_the_script(playground, page):
    lines = ['("a" : 1)\t# ' + "wrapped words " * 12, "", "x" * 150, '"歪😀" >>', "(oops", ""]
    playground.script.fill("\n".join(lines))
    expect(page.locator("#script-copy > .error")).to_have_count(1)
    assert page.locator("#script-copy > div").all_text_contents() == lines
    playground.script.evaluate("node => (node.style.height = 0)")
    needed = playground.script.evaluate("node => node.scrollHeight")
    assert needed == pytest.approx(page.locator("#script-copy").bounding_box()["height"], abs=2)
