"""The manual's pages, and the examples on them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page, language):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [text for kind, text in blocks if kind == language]


def python_example(naming):
    return next(
        text for text in examples(ROOT / "docs/reference/python.md", "python") if naming in text
    )
