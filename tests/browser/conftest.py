"""Fixtures for the tests that drive a page in headless Chromium. setup/browser.sh prepares it."""

import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playground import Playground
from playwright.sync_api import expect, sync_playwright
from serving import serve

ROOT = Path(__file__).resolve().parents[2]

expect.set_options(timeout=60_000)

# Without these, Chromium calls its makers' hosts at every start.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="session")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM") or "chromium")
    if not path:
        pytest.fail("found no Chromium; set CHROMIUM to its path", pytrace=False)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A page with storage of its own. The test fails if it asks for anything beyond loopback."""
    context = browser.new_context(viewport={"width": 1400, "height": 1000})
    context.set_default_timeout(120_000)
    asked = []
    context.on("request", lambda request: asked.append(urlsplit(request.url)))
    yield context.new_page()
    context.close()
    assert {url.hostname for url in asked if url.scheme in ("http", "https")} <= {"127.0.0.1"}


@pytest.fixture(scope="session")
def program():
    return Path(os.environ.get("REINS", ROOT / "build/reins")).resolve()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A random one. Writing it takes packages that only the other tests' environment has."""
    writer = [ROOT / ".deps/venv/bin/python", ROOT / "tests/cli/tiny_models.py"]
    folder = tmp_path_factory.mktemp("a model's folder")
    return subprocess.check_output([*writer, "llama", folder], text=True).strip()


@pytest.fixture(scope="session")
def tiny_server(program, tiny_model):
    with serve(program, "-m", tiny_model, "-c", 2048, "-t", 1) as running:
        yield running


@pytest.fixture
def visit(page):
    """`visit(url)` is the playground there. The test fails if the page throws or breaks its CSP."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    yield lambda url: Playground(page, url)
    assert faults == []


@pytest.fixture
def playground(visit, tiny_server):
    """With a raw prompt, a seed, and no rules."""
    opened = visit(tiny_server.url)
    opened.load({"prompt": "the", "seed": 1, "max_tokens": 40})
    return opened
