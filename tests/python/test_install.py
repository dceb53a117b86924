"""The two ways to install, each into a new environment that has only its host's packages."""

import json
import os
import subprocess
import sys

import pytest
from hosting import ROOT, STORY, TWIST

JOB = f"""
import json, sys
import llama_cpp, reins, reins.llama_cpp

llama = llama_cpp.Llama(sys.argv[1], n_threads=1, n_threads_batch=1, verbose=False)
vocab = reins.llama_cpp.vocab_of(llama)
rules = reins.Rules(vocab, script={TWIST!r}, banned_regex="(?i)light", stop="knocked", seed=1)
processor = reins.llama_cpp.LogitsProcessor(llama, rules)
reply = llama.create_chat_completion({STORY!r}, max_tokens=150, logits_processor=[processor])
files = [line.split(None, 5)[-1] for line in open("/proc/self/maps") if "reins" in line]
print(json.dumps([reply["choices"][0]["message"]["content"], reins.__file__, files]))
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_runs_the_real_model(tmp_path, source):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, timeout=900)

    run(sys.executable, "-m", "venv", "--system-site-packages", "venv")
    python = tmp_path / "venv/bin/python"
    [wheel] = (ROOT / "build-python/wheel").iterdir()
    run(python, "-m", "pip", "install", wheel if source == "wheel" else f"git+{ROOT.as_uri()}")
    text, package, files = json.loads(run(python, "-c", JOB, ROOT / ".deps/models/default.gguf"))

    assert text.endswith(" Then a walrus knocked")
    assert "light" not in text.lower()
    ours = {package, *(file for file in files if "libreins" in file or "/reins/_core" in file)}
    assert len(ours) == 5  # the package, its extension, utf8proc, PCRE2 and jansson
    assert all(file.startswith(str(tmp_path)) for file in ours)
