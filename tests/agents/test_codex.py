"""The real Codex CLI, as `make test-codex` installs it, works through the scripted model."""

import json
import os
import select
import socket
import subprocess
from pathlib import Path

from families import hermes
from replaying import TOOL_TEMPLATE, replaying

CODEX = Path(__file__).resolve().parents[2] / ".deps/codex/node_modules/.bin/codex"

# Reins is its only provider, and all that would call home is off.
CONFIG = """
model = "local"
model_provider = "reins"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features.plugins = false
features.apps = false

[model_providers.reins]
name = "Reins"
base_url = "{url}/v1"
request_max_retries = 0
stream_max_retries = 0
"""


def run_codex(url, folder, task):
    """Its events. Whatever it would ask of another host goes to a proxy that never answers."""
    (folder / ".codex").mkdir()
    (folder / ".codex/config.toml").write_text(CONFIG.format(url=url))
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        environment = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], address)
        environment |= {"NO_PROXY": "127.0.0.1", "PATH": os.environ["PATH"], "HOME": str(folder)}
        done = subprocess.run(
            [CODEX, "exec", "--json", "--skip-git-repo-check", "-s", "workspace-write", task],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert not select.select([proxy], [], [], 0)[0], "Codex called another host"
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_it_runs_a_command_and_reads_the_answer(tmp_path):
    with replaying(TOOL_TEMPLATE, flags=['rules=replace "Done" with "Finished"']) as model:
        # The command also leaves the model what it is to say next.
        command = f"echo 42 > answer.txt; printf 'All Done' > {model.path}; echo written"
        model.wish("<think>Use the shell.</think>" + hermes([("exec_command", {"cmd": command})]))
        events = run_codex(model.server.url, tmp_path, "Write the answer into a file.")
        items = [event["item"] for event in events if event["type"] == "item.completed"]
        (run,) = (item for item in items if item["type"] == "command_execution")
        assert (run["exit_code"], run["aggregated_output"]) == (0, "written\n")
        assert (tmp_path / "answer.txt").read_text() == "42\n"
        assert items[-1]["text"] == "All Finished"

        # The second request found the first one's prompt in the cache.
        usage = events[-1]["usage"]
        assert usage["cached_input_tokens"] > 0.45 * usage["input_tokens"]
