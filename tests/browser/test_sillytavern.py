"""The real SillyTavern, as `make test-sillytavern` installs it, chats through `reins serve`."""

import json
import os
import re
import select
import socket
import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect
from serving import free_port, serve

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / ".deps/sillytavern/node_modules/sillytavern"
KEY = "tavern-key"
CONTEXT = 1024
QUESTION = "What is the capital of France?"
PHRASE = "is Paris"


def write_settings(data):
    """A user past the first-run dialogue. The default back end would call a public service."""
    settings = json.loads((PACKAGE / "default/content/settings.json").read_text())
    settings |= {"firstRun": False, "main_api": "textgenerationwebui", "amount_gen": 24}
    settings["textgenerationwebui_settings"] |= {"temp": 0, "streaming": True}
    settings["power_user"] |= {"context_derived": True, "instruct_derived": True}
    settings["power_user"]["instruct"]["enabled"] = True
    settings["power_user"]["sysprompt"]["enabled"] = False
    (data / "default-user").mkdir(parents=True)
    (data / "default-user/settings.json").write_text(json.dumps(settings))


def write_config(folder, port, proxy_port):
    config = {
        "dataRoot": str(folder / "data"),
        "port": port,
        "listen": False,
        "browserLaunch": {"enabled": False},
        "whitelistDockerHosts": False,
        "extensions": {"enabled": False, "autoUpdate": False, "models": {"autoDownload": False}},
        "enableDownloadableTokenizers": False,
        "enableServerPluginsAutoUpdate": False,
        "requestProxy": {
            "enabled": True,
            "url": f"http://127.0.0.1:{proxy_port}",
            "bypass": ["127.0.0.1"],
        },
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    return folder / "config.yaml"


@pytest.fixture
def tavern(tmp_path):
    """Its URL. Whatever it would ask of another host goes to a proxy that never answers."""
    if not PACKAGE.is_dir():
        pytest.fail(f"{PACKAGE} doesn't exist; run `make test-sillytavern`", pytrace=False)
    port = free_port()
    log = tmp_path / "sillytavern.log"
    write_settings(tmp_path / "data")
    with socket.create_server(("127.0.0.1", 0)) as proxy, log.open("w") as output:
        config = write_config(tmp_path, port, proxy.getsockname()[1])
        command = ["node", PACKAGE / "server.js", "--configPath", config]
        process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 300
            while "is listening" not in log.read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()
        assert not select.select([proxy], [], [], 0)[0], "SillyTavern called another host"


def connect(page, url, kind):
    page.click("#sys-settings-button .drawer-toggle")
    page.select_option("#textgen_type", kind)
    page.fill(f"#{kind}_api_url_text", url)
    page.fill(f"#api_key_{kind}", KEY)
    page.check("#context_size_derived")
    with page.expect_response("**/text-completions/props"):
        page.click("#api_button_textgenerationwebui")


def ban(page, phrase):
    page.click("#ai-config-button .drawer-toggle")
    page.fill("#banned_tokens_textgenerationwebui", f'"{phrase}"')
    expect(page.locator("#send_banned_tokens_textgenerationwebui")).to_be_checked()


def generate(page, button):
    """Returns what SillyTavern sent, and the reply that the page shows once it has ended."""
    with page.expect_response("**/text-completions/generate") as pending:
        page.click(button)
    assert pending.value.ok
    page.wait_for_selector("body:not([data-generating])")
    expect(page.locator(".toast-error")).to_have_count(0)
    return pending.value.request.post_data_json, page.inner_text(".last_mes .mes_text")


@pytest.fixture
def server():
    flags = ["-m", ROOT / ".deps/models/default.gguf", "-a", "small", "-c", CONTEXT]
    with serve(os.environ.get("REINS", ROOT / "build/reins"), *flags, "--api-key", KEY) as running:
        yield running


@pytest.mark.parametrize("kind", ["llamacpp", "koboldcpp"])
def test_a_chat_with_banned_strings(page, tavern, server, kind):
    page.goto(tavern)
    page.wait_for_selector(".welcomePanel")
    connect(page, server.url, kind)
    expect(page.locator("#textgenerationwebui_api .online_status_text")).to_have_text("small")
    expect(page.locator("#max_context")).to_have_value(str(CONTEXT))

    page.fill("#send_textarea", QUESTION)
    sent, free = generate(page, "#send_but")
    assert (sent["api_type"], sent["stream"], sent["banned_strings"]) == (kind, True, [])
    assert PHRASE in free

    ban(page, PHRASE)
    page.click("#options_button")
    again, banned = generate(page, "#option_regenerate")
    print(f"without the ban: {free}\nwith it: {banned}")
    assert again == sent | {"banned_strings": [PHRASE]}
    assert PHRASE.lower() not in banned.lower()
    before = free[: free.index(PHRASE)].rstrip()
    assert banned.startswith(before)
    assert banned != before


def stop_a_long_reply(page, server):
    """Returns the server's log line for the reply."""
    page.fill("#send_textarea", "Count from 1 to 300, with commas.")
    page.click("#send_but")
    expect(page.locator(".last_mes[is_user=false] .mes_text")).to_contain_text(
        re.compile(r"(\w+\W+){3}")
    )
    page.click("#mes_stop")
    page.wait_for_selector("body:not([data-generating])")
    assert page.inner_text(".last_mes .mes_text")
    expect(page.locator(".toast-error")).to_have_count(0)
    return server.logged(r"POST (\S+) (\d+), .* generated (\d+)")


def allow_long_replies(page):
    page.evaluate("$('#amount_gen').val(600).trigger('input')")


def test_the_stop_button_as_koboldcpp(page, tavern):
    """Another client's reply goes on meanwhile, though SillyTavern's abort names no request."""
    flags = ["-m", ROOT / ".deps/models/default.gguf", "-c", 4096, "--api-key", KEY]
    other = {"prompt": "1, 2,", "n_predict": 2000, "ignore_eos": True}
    with serve(os.environ.get("REINS", ROOT / "build/reins"), *flags) as server:
        page.goto(tavern)
        page.wait_for_selector(".welcomePanel")
        connect(page, server.url, "koboldcpp")
        allow_long_replies(page)
        page.evaluate(
            "$('#ban_eos_token_textgenerationwebui').prop('checked', true).trigger('input')"
        )
        events = server.stream("/completion", other, headers={"X-Api-Key": KEY})
        next(events)
        path, status, generated = stop_a_long_reply(page, server).groups()
        assert (path, status, int(generated) < 600) == ("/v1/completions", "499", True)
        server.logged("POST /api/extra/abort 200")
        server.logged("POST /api/extra/tokencount 200")
        slots = server.get("/slots", headers={"X-Api-Key": KEY})
        assert sum(slot["is_processing"] for slot in slots) == 1
        events.close()


def test_koboldai_classic(page, tavern):
    """SillyTavern's other way to koboldcpp, which uses that API throughout, and has no key."""
    flags = ["-m", ROOT / ".deps/models/default.gguf", "-a", "small", "-c", 4096, "--ignore-eos"]
    with serve(os.environ.get("REINS", ROOT / "build/reins"), *flags) as server:
        page.goto(tavern)
        page.wait_for_selector(".welcomePanel")
        page.click("#sys-settings-button .drawer-toggle")
        page.select_option("#main_api", "kobold")
        page.fill("#api_url_text", server.url + "/api")
        page.click("#api_button")
        expect(page.locator("#kobold_api .online_status_text")).to_have_text("koboldcpp/small")
        page.evaluate("$('#streaming_kobold').prop('checked', true).trigger('input')")
        allow_long_replies(page)
        path, status, generated = stop_a_long_reply(page, server).groups()
        assert (path, status, int(generated) < 600) == ("/api/extra/generate/stream", "499", True)
