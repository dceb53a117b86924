#!/bin/sh
# Usage: cmake.sh cmake|ctest ARGUMENT...
# Runs the system's CMake if it is recent enough, else conda-forge's.
. "$(dirname -- "$0")/common.sh"

if ! cmake --version 2>/dev/null | grep -Eq 'version (3\.[2-9][0-9]|[4-9])\.'; then
    sh setup/conda.sh cmake 'cmake>=3.20' ||
        fail "install CMake 3.20 or later (the package is called cmake), or micromamba"
    PATH=$deps/cmake/bin:$PATH
fi
exec "$@"
