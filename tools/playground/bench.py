"""Measures how smooth the playground is with a long run, in headless Chromium.

The run is a tiny random model's, because that writes far faster than any real one. It has a script,
bans and a repeat penalty, so that its trace is a heavy one.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness import ROOT, positive, serving
from playwright.sync_api import Page, expect, sync_playwright

# Chromium would otherwise call its makers' hosts.
FLAGS = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

WATCH_FRAMES = """() => {
  window.stamps = [];
  const note = (now) => { stamps.push(now); requestAnimationFrame(note); };
  requestAnimationFrame(note);
}"""
NEXT_FRAME = "() => new Promise(requestAnimationFrame)"


def preset_of(tokens: int, has_lines: bool) -> dict[str, object]:
    return {
        "prompt": "the",
        "seed": 1,
        "max_tokens": tokens,
        "ignore_eos": True,
        "repeat_penalty": 1.1,
        "logit_bias": [] if has_lines else [["\n", False]],
        "banned_strings": ["at a", "e the", "og"],
        "script": ['(("," : temp ~ 0.4))', '(("z" : top_k ~ 20))', *['"mat."'] * 50],
    }


def measure(page: Page, name: str, action: Callable[[], None]) -> None:
    page.evaluate(NEXT_FRAME)
    page.evaluate("stamps = stamps.slice(-1)")
    began = time.monotonic()
    action()
    page.evaluate(NEXT_FRAME)
    seconds = time.monotonic() - began
    stamps: list[float] = page.evaluate("stamps")
    gaps = sorted(stamps[i] - stamps[i - 1] for i in range(1, len(stamps)))
    print(
        f"| {name} | {seconds:.1f} | {statistics.median(gaps):.0f} "
        f"| {gaps[len(gaps) * 95 // 100]:.0f} | {gaps[-1]:.0f} |",
        flush=True,
    )


def repeat(page: Page, step: Callable[[int], None]) -> Callable[[], None]:
    def action() -> None:
        for index in range(200):
            step(index)
            page.evaluate(NEXT_FRAME)

    return action


def choose(page: Page, opener: str, file: Path) -> None:
    with page.expect_file_chooser() as chooser:
        page.click(opener)
    chooser.value.set_files(file)


def wait_for_the_end(page: Page, title: str) -> None:
    """Through the page's own events, because polling from here would search a large document."""
    page.evaluate(
        """(title) => new Promise((done) => {
          const node = document.getElementById("announcer");
          const look = () => node.textContent.startsWith(title) && done();
          new MutationObserver(look).observe(node, { childList: true });
          look();
        })""",
        title,
    )


def run_cases(page: Page, folder: Path, preset: dict[str, object]) -> None:
    (folder / "preset.json").write_text(json.dumps(preset))
    page.click("[popovertarget=preset-menu]")
    choose(page, "#preset-open", folder / "preset.json")
    page.get_by_label("Dismiss").click()
    page.evaluate(WATCH_FRAMES)

    def generate() -> None:
        page.click("#go")
        wait_for_the_end(page, "Output")

    def open_trace() -> None:
        choose(page, "#open-trace", trace)
        wait_for_the_end(page, trace.name)

    measure(page, "streaming", generate)
    expect(page.locator(".status")).to_contain_text(f"{preset['max_tokens']:,} tokens")
    status = page.inner_text(".status")
    page.get_by_text("Copy…").click()
    with page.expect_download() as download:
        page.click("#save-trace")
    trace = folder / "trace.jsonl"
    download.value.save_as(trace)
    page.keyboard.press("Escape")
    measure(page, "opening the trace", open_trace)
    measure(page, "pointing", repeat(page, lambda i: page.mouse.move(520 + 4 * i, 140 + i)))
    page.focus(".scroller")
    measure(page, "arrow keys", repeat(page, lambda _: page.keyboard.press("ArrowRight")))
    measure(page, "scrolling", repeat(page, lambda _: page.mouse.wheel(0, 30)))
    print(f"\n{status}; the trace has {trace.stat().st_size / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reins", type=Path, default=ROOT / "build/reins")
    parser.add_argument("--tokens", type=positive, default=10000)
    parser.add_argument("--one-line", action="store_true", help="let the text have no line break")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        writer = [ROOT / ".deps/venv/bin/python", ROOT / "tests/cli/tiny_models.py"]
        model = subprocess.check_output([*writer, "llama", folder], text=True).strip()
        command = [str(args.reins), "serve", "-m", model, "-t", "1", "-c", str(args.tokens + 256)]
        with serving("reins", command) as url:
            browser = playwright.chromium.launch(executable_path=os.environ["CHROMIUM"], args=FLAGS)
            page = browser.new_page(viewport={"width": 1400, "height": 900})
            page.goto(url)
            print("| case | seconds | ms between frames: median | 95th percentile | longest |")
            print("| --- | --- | --- | --- | --- |")
            run_cases(page, Path(folder), preset_of(args.tokens, not args.one_line))


if __name__ == "__main__":
    main()
