"""Fixtures for the tests that drive a page in headless Chromium. setup/browser.sh prepares it."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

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
