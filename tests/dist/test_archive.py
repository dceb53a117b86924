"""The archive of `make dist` in a bare Debian 12, and the Dockerfile's steps."""

import json
import re
import signal
import subprocess
from pathlib import Path

from serving import serve

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MODEL = ROOT / ".deps/models/default.gguf"


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stderr
    return done


def bare(script, *options):
    return run(HERE / "bare.sh", *options, "--", "sh", "-ec", script)


def test_the_root_has_nothing_to_build_with():
    assert bare("command -v cc cargo conda micromamba python3 || true").stdout == ""


def test_it_runs_through_a_link_on_a_fast_libllama():
    done = bare(
        'ln -s "/opt/my reins/bin/reins" link\n'
        f"./link run -m '{MODEL}' -p 'Name a river.' -n 30 --seed 1 --json -v "
        """-j '{"enum": ["Nile"]}'"""
    )
    assert json.loads(json.loads(done.stdout)["text"]) == "Nile"
    assert "/opt/my reins/bin/../lib/./libggml-cpu-" in done.stderr
    assert "is slow" not in done.stderr


def test_it_serves_with_a_ban():
    request = {"prompt": "Once upon a", "temp": 0, "max_tokens": 4}
    with serve(HERE / "archived-reins.sh", "-m", MODEL, "-c", 512) as server:
        server.status = -signal.SIGTERM  # of bubblewrap, which takes the server with it
        assert "time" in server.post("/completion", request)["content"]
        assert "time" not in server.post("/completion", request | {"ban": ["time"]})["content"]


def test_it_loads_no_library_of_the_system():
    loaded = bare('cd "/opt/my reins/lib"; ./ld.so --library-path "$PWD" --list ./reins').stdout
    places = re.findall(r"=> (/.*)/", loaded)
    assert len(places) > 10
    assert set(places) == {"/opt/my reins/lib"}


def test_each_library_has_its_licence():
    listed = bare('cat "/opt/my reins/share/doc/reins/debian-packages.txt"').stdout
    kept = bare('ls "/opt/my reins/share/doc/reins/licenses"').stdout.split()
    assert "libllama0" in kept
    assert {line.split()[0] for line in listed.splitlines()} <= set(kept)


def test_the_steps_of_the_dockerfile():
    """The Debian root is the first stage after its apt-get, which reads the same list."""
    _, first, second = re.split(r"^FROM .*", (ROOT / "Dockerfile").read_text(), flags=re.M)
    packages = re.search(r"^COPY (\S+) \.", first, re.M)[1]
    assert f"$(cat {packages})" in (ROOT / "setup/debian.sh").read_text()
    for step in re.findall(r"^RUN (?!apt-get)(.*)", first, re.M):
        run("sh", ROOT / "setup/debian.sh", "sh", "-c", step)

    source, target = re.search(r"^COPY --from=build /src/(\S+) (\S+)", second, re.M).groups()
    options = ["--ro-bind", ROOT / source, target]
    for setting in re.search(r"^ENV (.*)", second, re.M)[1].split():
        options += ["--setenv", *setting.split("=")]
    [entry] = json.loads(re.search(r"^ENTRYPOINT (.*)", second, re.M)[1])
    assert bare(f"command -v {entry}", *options).stdout == f"{target}/bin/reins\n"
    assert bare(f"{entry} run -m '{MODEL}' --raw -p 'Once upon a' -n 1 --temp 0", *options).stdout
