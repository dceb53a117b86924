"""Set-up's decisions, in a copy of its files, with stand-ins for conda, libllama and the hub."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
import pytest
from mock_hub import OUTAGE, Hub, break_after

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("REINS_BUILD", ROOT / "build")).resolve()

# Records its arguments, starts on the prefix, and fails if a file named `interrupt` says to.
MANAGER = """#!/bin/sh
echo "$*" >> "$(dirname "$0")/calls"
while [ "$1" != --prefix ]; do shift; done
[ ! -e "$2" ] && mkdir "$2" && [ ! -e "$(dirname "$0")/interrupt" ]
"""

# The system's libraries are hidden from the search, whatever this machine has.
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(probe NONE)
set(CMAKE_FIND_LIBRARY_PREFIXES lib)
set(CMAKE_FIND_LIBRARY_SUFFIXES .so .a)
set(CMAKE_FIND_USE_CMAKE_ENVIRONMENT_PATH OFF)
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
set(CMAKE_PREFIX_PATH "${PROJECT_SOURCE_DIR}/../system")
set(REINS_PROGRAM ON)
include(cmake/Dependencies.cmake)
file(WRITE "${PROJECT_SOURCE_DIR}/found" "${REINS_LLAMA_LIB_DIR}")
get_target_property(curl deps::curl INTERFACE_LINK_LIBRARIES)
file(WRITE "${PROJECT_SOURCE_DIR}/found-curl" "${curl}")
get_target_property(crypto deps::crypto INTERFACE_LINK_LIBRARIES)
file(WRITE "${PROJECT_SOURCE_DIR}/found-crypto" "${crypto}")
file(WRITE "${PROJECT_SOURCE_DIR}/found-cargo" "${cargo}")
"""

LIBRARIES = "utf8proc pcre2-8 jansson curl crypto microhttpd edit xxhash"
TOOLS = "sh make cat cp dirname flock getconf grep ln mkdir nproc rm sed tail true uname"


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_program(path, text):
    write(path, text).chmod(0o755)


class Checkout:
    """Its PATH has the basic tools and CMake, and no package manager."""

    def __init__(self, folder, hub):
        self.root = folder / "my checkout"
        self.bin = folder / "bin"
        self.system = folder / "system"
        for name in ("setup", "cmake"):
            shutil.copytree(ROOT / name, self.root / name)
        for name in ("Makefile", "src/chat/rust/Cargo.toml"):
            write(self.root / name, (ROOT / name).read_text())
        write(self.root / "CMakeLists.txt", PROJECT)
        self.bin.mkdir()
        for tool in filter(None, map(shutil.which, TOOLS.split())):
            (self.bin / Path(tool).name).symlink_to(tool)
        cmake = shutil.which("cmake", path=f"{ROOT}/.deps/cmake/bin:{os.environ['PATH']}")
        (self.bin / "cmake").symlink_to(cmake)
        self.environment = {"PATH": str(self.bin), "HF_ENDPOINT": hub.url, "CC": "true"}

    def run(self, *command, succeeds=True):
        result = subprocess.run(
            command, cwd=self.root, env=self.environment, capture_output=True, text=True, timeout=60
        )
        assert (result.returncode == 0) == succeeds, result.stderr
        return " ".join(result.stderr.split())

    def add_manager(self, name):
        write_program(self.bin / name, MANAGER)

    def manager_calls(self):
        calls = self.bin / "calls"
        return calls.read_text().splitlines() if calls.exists() else []

    def add_system_libraries(self):
        for header in (
            "utf8proc.h",
            "pcre2.h",
            "jansson.h",
            "curl/curl.h",
            "openssl/evp.h",
            "microhttpd.h",
            "histedit.h",
            "xxhash.h",
        ):
            write(self.system / "include" / header)
        for name in LIBRARIES.split():
            write(self.system / "lib" / f"lib{name}.so")
        add_cargo(self.system)

    def found_llama(self):
        return Path((self.root / "found").read_text()).resolve()


def add_cargo(root, script="echo 'cargo 1.100.0 (0123abc 2027-01-01)'"):
    write_program(root / "bin/cargo", f"#!/bin/sh\n{script}\n")
    return (root / "bin/cargo").resolve()


def add_llama(root, lib="lib", ggml_include="include", suffix=".so", api="llama_set_adapters_lora"):
    write(root / "include/llama.h", api)
    write(root / ggml_include / "ggml.h")
    for name in ("llama", "ggml", "ggml-base"):
        write(root / lib / f"lib{name}{suffix}")
    return (root / lib).resolve()


@pytest.fixture
def hub():
    with Hub() as server:
        yield server


@pytest.fixture
def checkout(tmp_path, hub):
    return Checkout(tmp_path, hub)


# ---- Libraries ------------------------------------------------------------------------------


def test_without_a_package_manager_it_says_what_to_install(checkout):
    write(checkout.system / "include/jansson.h")
    write(checkout.system / "lib/libjansson.so")
    advice = checkout.run("make", succeeds=False)
    assert "apt install libutf8proc-dev libpcre2-dev libcurl4-openssl-dev libssl-dev " in advice
    assert "libmicrohttpd-dev libedit-dev libxxhash-dev Fedora" in advice
    assert "Rust 1.87 or later" in advice
    assert "make LLAMA_DIR=" in advice
    assert "micromamba" in advice


def test_libedit_comes_from_conda_where_the_system_lacks_it(checkout):
    checkout.add_system_libraries()
    add_llama(checkout.system)
    (checkout.system / "include/histedit.h").unlink()
    checkout.add_manager("micromamba")
    checkout.run("make", succeeds=False)  # the stand-in installs nothing
    [call] = checkout.manager_calls()
    assert call.endswith("--channel conda-forge cmocka libedit")

    write(checkout.root / ".deps/libraries/include/histedit.h")
    write(checkout.root / ".deps/libraries/lib/libedit.so")
    checkout.run("make")


def test_libcurl_from_conda_gets_its_own_libcrypto(checkout):
    checkout.add_system_libraries()
    add_llama(checkout.system)
    (checkout.system / "include/curl/curl.h").unlink()
    checkout.add_manager("micromamba")
    checkout.run("make", succeeds=False)  # the stand-in installs nothing
    conda = checkout.root / ".deps/libraries"
    for name in ("include/curl/curl.h", "include/openssl/evp.h", "lib/libcurl.so"):
        write(conda / name)
    crypto = write(conda / "lib/libcrypto.so")
    checkout.run("make")
    assert Path((checkout.root / "found-crypto").read_text()).resolve() == crypto.resolve()


def test_only_what_is_missing_comes_from_conda(checkout):
    checkout.add_system_libraries()
    checkout.add_manager("conda")
    checkout.run("make", succeeds=False)  # the stand-in installs nothing
    [call] = checkout.manager_calls()
    assert call.endswith("/.deps/llama --override-channels --channel conda-forge llama.cpp=9222")

    lib = add_llama(checkout.root / ".deps/llama")
    checkout.run("make")
    assert (checkout.found_llama(), checkout.manager_calls()) == (lib, [call])


@pytest.mark.parametrize(
    "cargo", [None, "echo 'cargo 1.65.0'", "echo 'rustup: no default toolchain' >&2; exit 1"]
)
def test_rust_comes_from_conda_unless_a_recent_one_is_installed(checkout, cargo):
    checkout.add_system_libraries()
    add_llama(checkout.system)
    checkout.add_manager("micromamba")
    checkout.run("make")
    assert checkout.manager_calls() == []

    installed = add_cargo(checkout.system, cargo)
    if not cargo:
        installed.unlink()
    assert "Rust 1.87 or later" in checkout.run("make", succeeds=False)
    [call] = checkout.manager_calls()
    assert call.endswith("/.deps/rust --override-channels --channel conda-forge rust>=1.87")

    from_conda = add_cargo(checkout.root / ".deps/rust")
    checkout.run("make")
    assert Path((checkout.root / "found-cargo").read_text()).resolve() == from_conda


def test_changing_llama_dir_takes_effect(checkout, tmp_path):
    checkout.add_system_libraries()
    checkout.add_manager("micromamba")
    installed = add_llama(checkout.system)
    prefix = add_llama(tmp_path / "a prefix")
    tree = add_llama(tmp_path / "tree", lib="build/bin", ggml_include="ggml/include")
    for llama_dir, expected in [
        (tmp_path / "a prefix", prefix),
        ("../tree", tree),
        ("", installed),
        ("../tree/build", tree),
    ]:
        checkout.run("make", f"LLAMA_DIR={llama_dir}")
        assert checkout.found_llama() == expected
    assert checkout.manager_calls() == []


def test_library_beside_libllama_wins_as_it_would_at_run_time(checkout, tmp_path):
    checkout.add_system_libraries()
    curl = write(add_llama(tmp_path / "mine") / "libcurl.so")
    write(tmp_path / "mine/include/curl/curl.h")
    checkout.run("make", "LLAMA_DIR=../mine")
    assert Path((checkout.root / "found-curl").read_text()).resolve() == curl


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ({"suffix": ".a"}, "has no shared libllama"),
        ({"api": "llama_eval"}, "is too old"),
        ({"ggml_include": "elsewhere"}, "ggml.h"),
    ],
)
def test_bad_llama_dir_is_an_error_not_a_fallback(checkout, tmp_path, flaw, message):
    checkout.add_system_libraries()
    add_llama(checkout.system)
    add_llama(tmp_path / "mine", **flaw)
    assert message in checkout.run("make", "LLAMA_DIR=../mine", succeeds=False)


@pytest.mark.parametrize("manager", ["micromamba", "mamba", "conda"])
def test_interrupted_install_is_done_again_and_a_whole_one_is_not(checkout, manager):
    checkout.add_manager(manager)
    install = ("sh", "setup/conda.sh", "libraries", "jansson")
    interrupt = write(checkout.bin / "interrupt")
    checkout.run(*install, succeeds=False)
    interrupt.unlink()
    checkout.run(*install)
    checkout.run(*install)
    assert len(checkout.manager_calls()) == 2
    checkout.run(*install, "libcurl")
    assert len(checkout.manager_calls()) == 3


def test_a_quiet_build_shows_only_its_failure(checkout):
    checkout.add_system_libraries()
    add_llama(checkout.system)
    target = 'add_custom_target(reins COMMAND sh -c "echo chatter; test ! -e ../broken" VERBATIM)'
    write(checkout.root / "CMakeLists.txt", PROJECT + target)
    assert "chatter" not in checkout.run("make", "program")
    write(checkout.root / "broken")
    assert "chatter" in checkout.run("make", "program", succeeds=False)


# A stand-in for llama.cpp, with its layout. Its libraries hold the options of their build.
LLAMA_PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(llama NONE)
file(WRITE ${PROJECT_BINARY_DIR}/options "${GGML_NATIVE} cuda=${GGML_CUDA} vulkan=${GGML_VULKAN}")
foreach(name llama ggml ggml-base mtmd)
  add_custom_target(${name} COMMAND mkdir -p bin COMMAND cp options bin/lib${name}.so)
endforeach()
add_dependencies(llama ggml ggml-base)
"""


@pytest.fixture
def llama_repository(checkout, tmp_path):
    source = tmp_path / "llama.cpp"
    write(source / "CMakeLists.txt", LLAMA_PROJECT)
    write(source / "include/llama.h", "llama_set_adapters_lora")
    write(source / "ggml/include/ggml.h")
    write(source / "tools/mtmd/mtmd.h")
    git = [shutil.which("git") or pytest.skip("git is not installed"), "-C", source]
    git += ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ["init -q", "add .", "commit -qm all", "tag b9222"]:
        subprocess.run([*git, *step.split()], check=True)
    (checkout.bin / "git").symlink_to(git[0])
    checkout.add_system_libraries()
    add_llama(checkout.system)
    write(checkout.root / "CMakeLists.txt", PROJECT + "add_custom_target(reins)")
    checkout.environment |= {"LLAMA_REPOSITORY": source.as_uri(), "CXX": "true"}
    return source


@pytest.mark.parametrize(
    ("toolkit", "options"),
    [([], "cuda= vulkan="), (["nvcc"], "cuda=ON vulkan="), (["glslc", "pkg-config"], "vulkan=ON")],
)
@pytest.mark.usefixtures("llama_repository")
def test_make_native_builds_for_the_toolkit_and_is_linked(checkout, toolkit, options):
    for name in toolkit:
        write_program(checkout.bin / name, "#!/bin/sh\n")
    assert "fetching llama.cpp b9222" in checkout.run("make", "native")
    assert checkout.found_llama() == (checkout.root / ".deps/native/lib").resolve()
    built = (checkout.found_llama() / "libllama.so").read_text()
    assert built.startswith("ON") and built.endswith(options)
    assert "llama.cpp" not in checkout.run("make", "native")


@pytest.mark.usefixtures("llama_repository")
def test_a_failed_make_native_leaves_the_libllama_that_was_linked(checkout):
    assert "could not fetch" in checkout.run("make", "native", "LLAMA_RELEASE=b1", succeeds=False)
    said = checkout.run("make", "native", "NATIVE_FLAGS=-Gnothing", succeeds=False)
    assert "did not build" in said
    checkout.run("make", "program")
    assert checkout.found_llama() == (checkout.system / "lib").resolve()


def test_missing_cmake(checkout):
    (checkout.bin / "cmake").unlink()
    assert "install CMake 3.20" in checkout.run("make", succeeds=False)


def test_path_that_cannot_work(checkout):
    checkout.root = checkout.root.rename(checkout.root.with_name("a:b"))
    assert "move it to a path without" in checkout.run("make", succeeds=False)


# ---- The model ------------------------------------------------------------------------------

QWEN, SMOL, GPT2 = (
    "Qwen/Qwen3-0.6B-GGUF",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai-community/gpt2",
)
EMBEDDING = np.linspace(-1, 1, 3 * 32, dtype=np.float32).reshape(3, 32)


def checkpoint():
    """The least that converts: GPT-2's token embedding alone."""
    data = EMBEDDING.tobytes()
    entry = {"dtype": "F32", "shape": EMBEDDING.shape, "data_offsets": [0, len(data)]}
    header = json.dumps({"wte.weight": entry}).encode()
    documents = {
        "config.json": {"model_type": "gpt2", "n_layer": 1, "n_positions": 8, "n_embd": 32}
        | {"n_head": 1, "layer_norm_epsilon": 1e-5, "vocab_size": 3}
        | {"bos_token_id": 2, "eos_token_id": 2},
        "tokenizer.json": {
            "model": {"vocab": {"a": 0, "aa": 1}, "merges": ["a a"]},
            "added_tokens": [{"id": 2, "content": "<end>", "special": True}],
        },
        "tokenizer_config.json": {"chat_template": "{{ messages }}"},
    }
    return {name: json.dumps(document).encode() for name, document in documents.items()} | {
        "model.safetensors": len(header).to_bytes(8, "little") + header + data
    }


def get_model(checkout, succeeds=True):
    return checkout.run("sh", "setup/model.sh", BUILD, succeeds=succeeds)


def test_default_model_needs_no_python_and_survives_a_move(checkout, hub):
    hub.repos[QWEN] = {"Qwen3-0.6B-Q8_0.gguf": b"weights"}
    assert "falling back" not in get_model(checkout)
    moved = checkout.root.rename(checkout.root.with_name("moved"))
    assert (moved / ".deps/models/default.gguf").read_bytes() == b"weights"
    assert not (moved / ".deps/venv").exists()


def test_network_trouble_resumes_instead_of_falling_back(checkout, hub):
    hub.repos[QWEN] = {"Qwen3-0.6B-Q8_0.gguf": b"weights"}
    hub.faults = [break_after(3), *OUTAGE]
    assert "falling back" not in get_model(checkout, succeeds=False)
    assert not (checkout.root / ".deps/models/default.gguf").is_symlink()
    get_model(checkout)
    assert (checkout.root / ".deps/models/default.gguf").read_bytes() == b"weights"
    assert hub.ranges()[-1] == "bytes=3-"


@pytest.mark.parametrize(("available", "chosen"), [([SMOL, GPT2], SMOL), ([GPT2], GPT2)])
def test_refusal_falls_back_to_a_conversion_and_says_so(checkout, hub, available, chosen):
    hub.repos = {repo: checkpoint() for repo in available}
    # Borrows the environment that runs these tests, instead of installing another.
    write(checkout.root / "setup/venv.sh")
    write_program(
        checkout.root / ".deps/venv/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"'
    )
    assert f"the model is {chosen}" in get_model(checkout)

    models = checkout.root / ".deps/models"
    name = chosen.split("/")[1]
    assert {path.name for path in models.iterdir()} == {"default.gguf", f"{name}.gguf"}
    model = gguf.GGUFReader(models / "default.gguf")
    assert model.fields["tokenizer.ggml.tokens"].contents() == ["a", "aa", "<end>"]
    assert model.fields["tokenizer.chat_template"].contents() == "{{ messages }}"
    [tensor] = model.tensors
    assert gguf.dequantize(tensor.data, tensor.tensor_type) == pytest.approx(EMBEDDING, abs=0.005)


def test_no_model_at_all(checkout):
    assert "a GGUF of your own" in get_model(checkout, succeeds=False)
