"""What `cmake --install` gives, moved elsewhere and used as a stranger would."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("REINS_BUILD", ROOT / "build")).resolve()
CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
CMAKE = CACHE["CMAKE_COMMAND"]
PROMPT = "London is the capital of England, and the capital of France is"
SMALLEST = """
#include <reins.h>
#include <stdio.h>
int main(void) {
    reins_options *options = reins_options_new();
    reins_options_set(options, "banned_regex", "(", 1, NULL);
    reins_error error;
    reins_piece piece = {"a", 1, 0};
    reins_rules_new(reins_vocab_new(&piece, 1, NULL, NULL, NULL), options, &error);
    printf("%s %s", reins_version(), error.message);
}
"""


def run(*command, **keywords):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, **keywords
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run(CMAKE, "--install", BUILD, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved")
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def lib(prefix):
    return prefix / CACHE["CMAKE_INSTALL_LIBDIR"]


def test_the_program_needs_nothing_of_the_checkout(prefix, real_model, tmp_path):
    model = shutil.copy(real_model, tmp_path / "model.gguf")
    flags = ["run", "-m", model, "--raw", "-p", PROMPT, "--temp", 0, "-n", 12]
    free = run(prefix / "bin/reins", *flags, cwd=tmp_path, env={})
    banned = run(
        prefix / "bin/reins", *flags, "--ban", "Paris", cwd=tmp_path, env={"LD_DEBUG": "files"}
    )
    assert "Paris" in free.stdout and "Paris" not in banned.stdout
    loaded = re.findall(r"calling init: (\S+)", banned.stderr)
    assert any("libllama" in path for path in loaded)
    assert [path for path in loaded if path.startswith(str(ROOT))] == []


@pytest.mark.parametrize(
    ("place", "command"),
    [
        ("man/man1/reins.1", ["man"]),
        ("bash-completion/completions/reins", ["completion", "bash"]),
        ("zsh/site-functions/_reins", ["completion", "zsh"]),
        ("fish/vendor_completions.d/reins.fish", ["completion", "fish"]),
    ],
)
def test_the_manual_and_completion_are_the_programs_own(prefix, place, command):
    assert (prefix / "share" / place).read_text() == run(prefix / "bin/reins", *command).stdout


def test_the_presets(prefix):
    installed = sorted(path.name for path in (prefix / "share/reins/presets").iterdir())
    assert installed == sorted(path.name for path in (ROOT / "presets").iterdir())


@pytest.mark.parametrize(
    ("library", "header"),
    [("libreins.so", "reins.h"), ("libreins.a", "reins.h"), ("libreins-llama.a", "reins-llama.h")],
)
def test_a_library_exports_what_its_header_declares_and_no_more(prefix, lib, library, header):
    declared = re.findall(
        r"^REINS_API [^(]*?(\w+)\(", (prefix / "include" / header).read_text(), re.M
    )
    listed = run("nm", "--defined-only", "-D" if ".so" in library else "-g", lib / library).stdout
    assert sorted(re.findall(r"^\w+ \w (\S+)", listed, re.MULTILINE)) == sorted(declared) != []
    assert all(name.startswith("reins_") for name in declared)


def test_the_soname(lib):
    assert "soname: [libreins.so.0]" in run("readelf", "-d", lib / "libreins.so").stdout


def check_smallest(program, lib, is_static):
    assert re.match(r"\d+\.\d+\.\d+ the pattern", run(program, env={"LD_LIBRARY_PATH": lib}).stdout)
    assert ("libreins.so" not in run("readelf", "-d", program).stdout) == is_static


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config isn't installed")
@pytest.mark.parametrize("is_static", [False, True])
def test_pkg_config(lib, tmp_path, is_static):
    asked = ["--cflags", "--libs", *(["--static"] if is_static else []), "reins"]
    flags = run(
        "pkg-config", *asked, env=os.environ | {"PKG_CONFIG_PATH": lib / "pkgconfig"}
    ).stdout
    flags = flags.replace("-lreins", "-l:libreins.a") if is_static else flags
    (tmp_path / "main.c").write_text(SMALLEST)
    run(CACHE["CMAKE_C_COMPILER"], "main.c", *shlex.split(flags), "-o", "main", cwd=tmp_path)
    check_smallest(tmp_path / "main", lib, is_static)


def build(source, folder, *prefixes):
    run(CMAKE, "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={';'.join(map(str, prefixes))}")
    run(CMAKE, "--build", folder)


@pytest.mark.parametrize("target", ["reins::reins", "reins::static"])
def test_find_package(prefix, lib, tmp_path, target):
    (tmp_path / "main.c").write_text(SMALLEST)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(main C)\nfind_package(reins 0.1 REQUIRED)\n"
        f"add_executable(main main.c)\ntarget_link_libraries(main {target})\n"
    )
    build(tmp_path, tmp_path / "build", prefix)
    check_smallest(tmp_path / "build/main", lib, target == "reins::static")


def test_the_example_writes_what_run_writes(prefix, llama_server, reins, real_model, tmp_path):
    build(
        shutil.copytree(ROOT / "examples/embed", tmp_path / "embed"),
        tmp_path,
        prefix,
        llama_server.parents[1],
    )
    options = {"temp": 0, "max_tokens": 12, "banned_strings": "Paris.", "spec_type": "none"}
    words = [f"{name}={value}" for name, value in options.items()]
    embedded = run(tmp_path / "rewinds", real_model, PROMPT, *words)
    flags = [f"--{word.replace('_', '-')}" for word in words]
    assert embedded.stdout == reins("run", "-m", real_model, "--raw", "-p", PROMPT, *flags).stdout
    assert "Paris." not in embedded.stdout
    assert int(re.search(r"rewinds: (\d+)", embedded.stderr)[1]) > 0
