"""Fixtures for the tests that drive the reins program."""

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import gguf
import pytest
import tiny_models

pytest.register_assert_rewrite("outcomes")

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def program():
    """The path of the program, for tests that start it themselves."""
    path = Path(os.environ.get("REINS", ROOT / "build" / "reins")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} doesn't exist; run `make build`", pytrace=False)
    return path


@pytest.fixture(scope="session")
def reins(program):
    """Runs the program to its end: `reins("run", "-n", 8, stdin="hi")`.

    Returns the CompletedProcess. `env` adds to the environment, and other keywords go to
    `subprocess.run`. Output is decoded with newlines as they are, and bytes that aren't UTF-8
    become surrogates, as they may be in arguments and in `stdin`.
    """

    def run(*args, stdin="", env=None, timeout=120, **keywords):
        inherited = {name: value for name, value in os.environ.items() if name != "REINS_MODEL"}
        done = subprocess.run(
            [program, *map(str, args)],
            input=stdin if isinstance(stdin, bytes) else stdin.encode(errors="surrogateescape"),
            env=inherited | {name: str(value) for name, value in (env or {}).items()},
            capture_output=True,
            timeout=timeout,
            check=False,
            **keywords,
        )
        done.stdout = done.stdout.decode(errors="surrogateescape")
        done.stderr = done.stderr.decode(errors="surrogateescape")
        return done

    return run


@pytest.fixture
def saved(tmp_path):
    """`saved("a.json", content)` writes a text, bytes, or a dict as JSON, and gives the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        text = json.dumps(content, indent=1) if isinstance(content, dict) else content
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny("llama")` is the path of that model of tiny_models.py, written on first use."""
    return functools.cache(lambda name: tiny_models.write(name, tmp_path_factory.mktemp("model")))


@pytest.fixture(scope="session")
def real_model():
    """The pretrained model that set-up prepared."""
    path = ROOT / ".deps" / "models" / "default.gguf"
    if not path.is_file():
        pytest.fail(f"{path} doesn't exist; `make test` gets it", pytrace=False)
    return path


@pytest.fixture(scope="session")
def chat_model(real_model):
    """The same model, for tests that can't do with set-up's last resort, GPT-2."""
    if not gguf.GGUFReader(real_model).get_field("tokenizer.chat_template"):
        pytest.skip("set-up's model has no chat template")
    return real_model


@pytest.fixture(scope="session")
def shared():
    """The folder of users' scripts and ban lists beside the checkout."""
    path = ROOT.parent / "shared"
    if not path.is_dir():
        pytest.skip("no ../shared beside this checkout")
    return path


@pytest.fixture(scope="session")
def llama_program():
    """`llama_program("llama-server")` is that program of llama.cpp, or None. It comes from where
    the build looks for libllama: LLAMA_DIR, else the system, else set-up's own."""
    if own := os.environ.get("LLAMA_DIR"):
        folders = [ROOT / Path(own).expanduser() / part for part in ("bin", "build/bin", ".")]
    elif (ROOT / ".deps" / "llama" / "bin").is_dir():  # only where the system's wouldn't do
        folders = [ROOT / ".deps" / "llama" / "bin"]
    else:
        folders = os.get_exec_path()

    def find(name):
        found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
        return found and Path(found)

    return find


@pytest.fixture(scope="session")
def llama_server(llama_program):
    """llama.cpp's own server."""
    return llama_program("llama-server") or pytest.skip("found no llama-server to compare with")
