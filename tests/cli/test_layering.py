"""The folders are layers, and a generation's state is the core's alone (docs/architecture.md)."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# What each folder may include besides itself and include/. A folder that is not here may not exist.
BELOW = {
    "core": set(),
    "engine": {"core"},
    "hub": {"core"},
    "llama_sampler": {"core", "engine"},
    "chat": {"core", "engine"},
    "request": {"core", "engine", "chat"},
    "plan": {"core", "engine", "chat", "request"},
    "server": {"core", "engine", "chat", "request", "plan"},
    "cli": {"core", "engine", "chat", "request", "plan", "server", "hub"},
}
PRIVATE = "core/generation/"
# These test the core from within: they compare its state, or break it on purpose.
WHITE_BOX = ("tests/simulator/", "tests/unit/", "tests/peer/test_agreement.c")


def includes_of(text):
    return re.findall(r'^\s*#\s*include\s*"([^"]+)"', text, re.MULTILINE)


def fault_of(path, header):
    """Why the file at `path` may not include `header`, or None."""
    parts = path.split("/")
    is_generation = path.startswith(f"src/{PRIVATE}")
    if header.startswith(PRIVATE) and not is_generation and not path.startswith(WHITE_BOX):
        return "a generation's private state"
    layer = header.split("/")[0] if "/" in header else None
    if parts[0] == "src" and layer not in BELOW[parts[1]] | {parts[1], None}:
        return "not a layer below it"
    if path in ("python/src/files.c", "python/src/rules.c") and layer in ("core", "request"):
        return None  # they read presets and lists, and spell texts, with the program's code
    if parts[0] in ("python", "examples") and layer:
        return "not a public header"
    return None


def test_no_file_includes_what_it_may_not():
    folders = ["include", "src", "python", "tools", "setup", "examples", "tests"]
    files = [
        file
        for folder in folders
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".c", ".h", ".inc") and "target" not in file.parts
    ]
    assert len(files) > 300
    faults = [
        f"{path} includes {header}: {fault}"
        for file in files
        for path in [file.relative_to(ROOT).as_posix()]
        for header in includes_of(file.read_text())
        if (fault := fault_of(path, header))
    ]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("src/engine/step.c", "core/generation/state.h"),
        ("src/core/rules.h", "core/generation/state.h"),  # which would pass it on to the others
        ("src/core/rules.c", "engine/job.h"),
        ("src/chat/reply.c", "server/feed.h"),
        ("src/chat/reply.c", "../server/feed.h"),
        ("src/hub/hub.c", "cli/report.h"),
        ("python/src/module.c", "core/options.h"),
    ],
)
def test_a_wrong_include_is_found(path, header):
    assert includes_of(f'#include <stdio.h>\n#  include "{header}"\n') == [header]
    assert fault_of(path, header)
