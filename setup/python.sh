#!/bin/sh
# Usage: python.sh wheel|test|transformers|llama-cpp|vllm|bench-vllm|bench [ARGUMENT...]
# Builds the Python package's wheel in build-python/, and tests it as installed: by itself, or in
# one of its hosts. The arguments go to pytest or to the benchmark.
. "$(dirname -- "$0")/common.sh"

job=${1:-}
[ $# -eq 0 ] || shift
build=$PWD/build-python

# Leaves the wheel in $build/wheel, and what it installs in $build/site.
build_wheel() {
    sh setup/venv.sh binding
    lock wheel
    rm -rf "$build/wheel" "$build/site"
    unset MAKEFLAGS MFLAGS MAKELEVEL
    PATH=$deps/binding/bin:$PATH CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(cores)} \
        python -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$build/wheel" \
        --config-settings build-dir="$build/cmake" --config-settings cmake.define.REINS_REPLAY=ON .
    "$deps/binding/bin/python" -m pip install --quiet --no-deps --target "$build/site" \
        "$build"/wheel/*.whl
    exec 9>&-
}

# Usage: run ENVIRONMENT ARGUMENT...
run() {
    environment=$1
    shift
    PYTHONPATH=$build/site${more_path:+:$more_path} "$deps/$environment/bin/python" "$@"
}

# The first of vLLM's two model runners is gone from its newest release, so the last release that
# has it is laid over the same environment.
install_older_vllm() {
    wanted=$(cat setup/requirements/vllm-batch.txt)
    lock vllm-batch
    is_stamped "$deps/vllm-batch" "$wanted" && return
    say "installing setup/requirements/vllm-batch.txt into .deps/vllm-batch"
    rm -rf "$deps/vllm-batch"
    "$deps/vllm/bin/python" -m pip install --quiet --no-deps --target "$deps/vllm-batch" \
        --requirement setup/requirements/vllm-batch.txt
    stamp "$deps/vllm-batch" "$wanted"
}

prepare_vllm() {
    build_wheel
    sh setup/venv.sh vllm
    install_older_vllm
    export VLLM_HOST_IP=127.0.0.1 GLOO_SOCKET_IFNAME=lo VLLM_NO_USAGE_STATS=1
}

case $job in
wheel)
    build_wheel
    ls "$build"/wheel/*.whl
    ;;
test)
    build_wheel
    run binding -m pytest tests/python/test_binding.py tests/python/test_vocab.py "$@"
    ;;
transformers)
    build_wheel
    sh setup/venv.sh transformers
    run transformers -m pytest tests/python/test_transformers.py "$@"
    ;;
llama-cpp)
    [ -f "$deps/models/default.gguf" ] || fail "run 'make model' first"
    build_wheel
    sh setup/conda.sh llama-cpp-python llama-cpp-python=0.3.16 python=3.12 pip pytest \
        'llama.cpp=*=cpu*'
    run llama-cpp-python -m pytest tests/python/test_llama_cpp.py tests/python/test_install.py "$@"
    ;;
vllm)
    prepare_vllm
    run vllm -m pytest tests/python/test_vllm.py tests/python/test_vllm_slots.py "$@"
    more_path=$deps/vllm-batch
    export VLLM_TARGET_DEVICE=cpu
    run vllm -m pytest tests/python/test_vllm.py tests/python/test_vllm_batch.py \
        tests/python/test_vllm_engine.py "$@"
    run vllm -m pytest tests/python/test_vllm_stream.py "$@"
    ;;
bench-vllm)
    prepare_vllm
    more_path=$deps/vllm-batch
    export VLLM_TARGET_DEVICE=cpu
    run vllm tests/python/bench_vllm.py "$@"
    ;;
bench)
    build_wheel
    sh setup/venv.sh transformers
    more_path=tools
    run transformers tools/python/bench.py "$@"
    ;;
*) fail "usage: python.sh wheel|test|transformers|llama-cpp|vllm|bench-vllm|bench" ;;
esac
