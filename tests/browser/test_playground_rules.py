"""Rules in the playground, and what it promises on a real model: the same text, and a way on."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from playground import writing
from playwright.sync_api import expect
from serving import serve

REAL_MODEL = Path(__file__).resolve().parents[2] / ".deps/models/default.gguf"
STORY = {
    "messages": [{"role": "user", "content": "Write a short story about a lighthouse keeper."}],
    "reasoning": "off",
    "seed": 3,
    "max_tokens": 24,
}


@pytest.fixture(scope="module")
def real_server(program):
    with serve(program, "-m", REAL_MODEL, "-c", 1024) as server:
        yield server


@pytest.fixture
def story(visit, real_server):
    opened = visit(real_server.url)
    opened.load(STORY)
    return opened


def test_a_mistake_in_a_rule_shows_on_its_line(playground, page):
    playground.rules.fill('replace /a#b/i with "c" # why\nin quotes: tmep = 1')
    first, second = page.locator("#rules-copy > div").all()
    expect(second.locator(".fault")).to_have_text("tmep")
    expect(first.locator(".pattern")).to_have_text("/a#b/i")
    expect(first.locator(".action")).to_have_text(["replace", "with"])
    expect(first.locator(".comment")).to_have_text("# why")
    playground.button("Generate").click()
    expect(playground.rules).to_be_focused()
    assert playground.rules.evaluate("node => node.value.slice(node.selectionStart)") == "tmep = 1"


def test_each_thing_that_a_rule_did_leads_to_its_line(story, page):
    rules = [
        'at start: write "The"',
        'replace / [a-z]+(?= )/ with " fox"',
        "after 9 paragraphs: end",
    ]
    story.rules.fill("\n".join(rules))
    story.generate()
    expect(page.locator(".cause.by-rule", has_text="rule 2: replaced").first).to_be_visible()
    expect(page.locator(".omissions li")).to_have_text([f"Never fired: rule 3 {rules[2]}"])
    page.locator(".pane .written").first.click()
    expect(page.locator("[data-lit]")).to_have_text(rules[0])

    # The link follows its line through an edit, and says so once the line is gone.
    story.rules.fill("\n".join(["# new", *rules]))
    story.button("rule 1").click()
    assert story.rules.evaluate("node => node.selectionStart") == len("# new\n")
    story.rules.fill("# other")
    story.button("rule 1").click()
    expect(story.notice).to_contain_text(f"has changed since the run. It was: {rules[0]}")


def test_the_servers_own_rules_are_not_taken_for_the_requests(visit, page, program, tiny_model):
    with serve(program, "-m", tiny_model, "-t", 1, "--rule", "temp += 0.1") as server:
        playground = visit(server.url)
        playground.load({"prompt": "the", "max_tokens": 3, "rules": "temp += 0.2"})
        playground.generate()
    playground.tokens.first.click()
    expect(playground.details).to_contain_text("rule 1 of another text rule 1 temp += 0.2")


def test_a_setting_has_each_line_that_changed_it_and_the_value_used(playground):
    playground.load({"prompt": "a", "max_tokens": 3, "script": "(temp ~ 0.25)\n(temp ~ 0.5)"})
    playground.page.get_by_text("Other fields", exact=True).click()
    playground.page.locator("#others").fill('{"temperature": 0.5}')
    playground.generate()
    settings = playground.details.get_by_role("table", name="Settings").get_by_role("row")
    playground.tokens.first.click()
    expect(settings).to_contain_text(["temp1.25base 0.5", "line 1 (temp ~ 0.25)", "line 2"])
    playground.tokens.nth(1).click()
    expect(settings.first).to_have_text("temp0.5")


def test_a_phase_that_never_starts_names_its_exit(playground, page):
    playground.load(writing("one two") | {"script": ['"one"', '"three" "four"', "(temp ~ 1)"]})
    playground.generate()
    said = 'Phase 3 never started. It waited for line 2 "three" "four"'
    expect(page.locator(".omissions li")).to_have_text([said])


def test_a_loop_is_marked(playground, page):
    phrase = "the cat sat on the mat and the dog ran off "
    script = f'(-1: "{phrase}" : 50)'
    playground.load({"prompt": "a", "max_tokens": 120, "script": script, "loop_guard": True})
    playground.generate()
    expect(page.locator(".cause.by-loop").first).to_contain_text("loop")


def test_a_run_goes_on_from_an_alternative(story, page):
    story.generate()
    start = "".join(story.tokens.all_text_contents()[:4])
    story.tokens.nth(4).click()
    other = story.details.locator("tr:not(.chosen)").get_by_role("button", name="Go on from").first
    lead = start + other.text_content().replace("␣", " ").replace("\\n", "\n")
    story.run(other.click)
    branch = page.locator(".pane").last
    assert branch.locator(".lead").text_content() == lead
    assert story.text(1)
    branch.get_by_role("button", name="Reply").click()
    assert story.saved_preset()["messages"][1]["content"] == lead + story.text(1)


def test_a_raw_branch_is_read_by_the_bans(playground, page):
    playground.load({"prompt": "a", "max_tokens": 9, "seed": 1, "temp": 0, "ignore_eos": True})
    playground.generate()
    pieces = playground.tokens.all_text_contents()
    playground.field("Banned phrases").fill(f'"{"".join(pieces[:4])}"')
    playground.field("Max tokens").fill("9")
    playground.generate()
    playground.tokens.nth(2).click()  # taken back by the ban
    playground.run(playground.details.locator(".chosen").get_by_role("button").first.click)
    assert page.locator(".lead").text_content() == "".join(pieces[:3])
    assert not playground.text(1).startswith(pieces[3])


def test_the_answer_is_copied_without_what_was_taken_back(story, page):
    story.field("Banned phrases").fill('" the "\n" a "')
    story.generate()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    story.button("Copy answer").click()
    expect(story.notice).to_contain_text("Copied")
    assert page.locator(".pane del").count() > 0
    assert page.evaluate("navigator.clipboard.readText()") == story.text()


def test_a_pinned_run_and_its_command_give_the_same_text(story, page, program):
    # The cache then holds the start of the next prompt, and the prompt is past one chunk.
    long_ask = "Write about the sea, the wind, the rocks and the gulls. " * 24
    for content in [long_ask[:200], long_ask]:
        story.field("Text of message 1").fill(content)
        story.generate()
    command = story.copied("Copy command")
    story.button("Pin").click()
    story.generate()
    expect(page.locator("#comparison")).to_have_text("The runs wrote the same tokens.")
    shell = ["sh", "-c", f'reins() {{ "$REINS" "$@"; }}\n{command}']
    env = os.environ | {"REINS": str(program)}
    written = subprocess.check_output(shell, env=env, text=True, timeout=300)
    assert written.rstrip() == story.text().rstrip()


def test_nine_changing_settings_all_have_a_lane_in_view(playground, page):
    names = "temp top_p min_p typical_p xtc_threshold dry_base mirostat_tau tfs_z penalty_freq"
    playground.rules.fill("after 2 tokens: " + "; ".join(f"{n} = 0.5" for n in names.split()))
    playground.generate()
    expect(page.locator(".lane.changes")).to_have_count(9)
    expect(page.locator(".lane").last).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".lane.changes").first).to_have_text(re.compile("^temp"))
