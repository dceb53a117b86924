"""Completion in the shells that are installed, and the manual page."""

import re
import shutil
import subprocess

import pytest
from terminals import terminal

COMMANDS = ["run", "check", "explain", "phrases", "serve", "bench"]
SET_UP = {
    "bash": (["--norc"], "PS1=; source {}"),
    "zsh": (["-f"], "PS1=; autoload compinit; compinit -u -D; source {}"),
}


def installed(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def flags_of(reins, command):
    lines = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)", reins(command, "--help").stdout, re.MULTILINE)
    return {flag for line in lines for flag in line.split(", ")}


@pytest.fixture
def script(reins, tmp_path):
    def write(shell):
        path = tmp_path / f"reins.{shell}"
        path.write_text(reins("completion", shell).stdout)
        return path

    (tmp_path / "unique file.json").touch()
    return write


def completed(shell, script, line):
    """The words of the line, once Tab has completed it."""
    program = installed(shell)
    home = {"HOME": str(script.parent), "XDG_CONFIG_HOME": "", "XDG_DATA_HOME": ""}
    if shell == "fish":
        code = "source $argv[1]; complete -C $argv[2]"
        command = [program, "-N", "-c", code, script, line]
        done = subprocess.run(
            command, cwd=script.parent, env=home, capture_output=True, text=True, check=True
        )
        offers = [offer.split("\t")[0] for offer in done.stdout.splitlines()]
        return offers[0] if len(offers) == 1 else line.split(" ")[-1]
    flags, set_up = SET_UP[shell]
    with terminal(program, *flags, env=home, cwd=script.parent) as screen:
        screen.type(
            set_up.format(script.name) + "; reins() { echo \"<${@: -1}\"'>'; }; echo $((6*7))\r"
        )
        screen.until("42\n")
        screen.type(line + "\t\r")
        return re.search("<(.*)>", screen.until("<[^$\n]*>\n").splitlines()[-1])[1]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("reins expl", "explain"),
        ("reins run --show-c", "--show-controls"),
        ("reins serve --show-c", "--show-c"),
        ("reins run -n 5 --ban-match w", "word"),
        ("reins run --ban-match=w", "--ban-match=word"),
        ("reins run -ctk bf", "bf16"),
        ("reins run --preset uni", "unique file.json"),
        ("reins run --seed uni", "uni"),
        ("reins check uni", "unique file.json"),
        ("reins completion z", "zsh"),
    ],
)
def test_completion(script, shell, line, word):
    assert completed(shell, script(shell), line) == word


@pytest.mark.parametrize("command", COMMANDS)
def test_completion_offers_the_flags_of_help(reins, script, command):
    code = 'source "$0"; COMP_WORDS=(reins "$1" -); COMP_CWORD=2;'
    code += '_reins reins - "$1"; echo "${COMPREPLY[@]}"'
    done = subprocess.run(
        [installed("bash"), "-c", code, script("bash"), command],
        capture_output=True,
        text=True,
        check=True,
    )
    assert set(done.stdout.split()) == flags_of(reins, command)


@pytest.mark.parametrize("args", [[], ["csh"], ["bash", "zsh"]])
def test_completion_needs_one_known_shell(reins, args):
    done = reins("completion", *args)
    assert (done.returncode, done.stdout) == (2, "")
    assert "bash, zsh or fish" in done.stderr


def test_the_manual_page_has_every_flag(reins):
    page = reins("man").stdout.replace("\\-", "-")
    listed = set(re.findall(r"\\fB(-\S+?)\\fR", page))
    assert listed == set().union(*(flags_of(reins, command) for command in COMMANDS))


@pytest.mark.parametrize(
    "formatter", [["groff", "-man", "-ww", "-Tutf8", "-P-cbou"], ["mandoc", "-Werror"]]
)
def test_the_manual_page_formats_without_complaint(reins, formatter):
    command = [installed(formatter[0]), *formatter[1:]]
    done = subprocess.run(
        command, input=reins("man").stdout, capture_output=True, text=True, check=True
    )
    text = " ".join(re.sub(".\b", "", done.stdout).split())
    assert done.stderr == ""
    assert "--top-k N keep the N most likely tokens; 0 is off (default: 40)" in text
    assert "read \\n, \\t and the like" in text
