"""What a user does in the playground, by the names that they see or hear."""

import json
from pathlib import Path

from playwright.sync_api import expect


def writing(text):
    """A preset with which any model writes this text and then ends."""
    grammar = f"root ::= {json.dumps(text, ensure_ascii=False)}"
    return {"prompt": "a", "seed": 1, "reasoning_tokens": "none", "grammar": grammar}


class Playground:
    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.rules = page.get_by_role("textbox", name="Rules", exact=True)
        self.script = page.get_by_role("textbox", name="Script", exact=True)
        self.notice = page.locator("#notice")
        self.details = page.get_by_role("region", name="Token details")
        self.tokens = page.locator(".pane .token")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.page.get_by_label(name, exact=True)

    def choose(self, button, name, contents):
        contents = contents if isinstance(contents, bytes) else contents.encode()
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": contents})

    def download(self, button):
        with self.page.expect_download() as download:
            self.button(button).click()
        return Path(download.value.path()).read_text()

    def open_preset(self, contents):
        self.button("Presets").click()
        self.choose("Open a preset file…", "mine.json", contents)

    def load(self, preset):
        self.open_preset(json.dumps(preset))
        expect(self.notice).to_contain_text("Loaded")
        self.button("Dismiss").click()

    def restore(self, gist):
        self.button("Presets").click()
        self.page.get_by_role("group", name="Earlier drafts").get_by_text(gist).first.click()

    def saved_preset(self):
        self.button("Presets").click()
        return json.loads(self.download("Save as a preset file"))

    def run(self, start):
        """Waits for the end of the run that `start` begins."""
        announcer = self.page.locator("#announcer")
        announcer.evaluate("node => node.textContent = ''")
        start()
        expect(announcer).to_contain_text("token")
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def generate(self):
        self.run(self.button("Generate").click)

    def open_trace(self, contents):
        self.run(lambda: self.choose("Open trace…", "run.jsonl", contents))

    def text(self, pane=0):
        """What stands, without the end token."""
        kept = self.page.locator(".pane").nth(pane).locator(".token:not(del *)")
        pieces = kept.evaluate_all("all => all.map((node) => node.textContent)")
        return "".join(pieces).removesuffix("<|im_end|>").removesuffix("<|endoftext|>")

    def copied(self, name):
        """What the button with this name puts on the clipboard."""
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.button("Copy…").click()
        self.button(name).click()
        expect(self.page.get_by_role("dialog")).to_contain_text("Copied")
        self.page.keyboard.press("Escape")
        return self.page.evaluate("navigator.clipboard.readText()")
