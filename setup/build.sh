#!/bin/sh
# Usage: build.sh FOLDER TARGET [CMAKE_OPTION...]
# Configures FOLDER, which installs the libraries that are missing, and builds TARGET there.
# With QUIET set, the build's output shows only if it fails.
. "$(dirname -- "$0")/common.sh"

folder=$1
target=$2
shift 2

# These separate the entries of a run-time search path, a CMake list or a linker flag, or are
# syntax to make.
case $PWD in
*[:\;,\#\$\"\\]*) fail "the build can't work in $PWD: move it to a path without : ; , # \$ \" or \\" ;;
esac
have "${CC:-cc}" || [ -n "${CC:-}" ] ||
    fail "install a C compiler: build-essential (Debian), gcc (Fedora) or Xcode's tools (macOS)"

# CMake's makefiles are no part of the make that called us, and can't use its job server.
unset MAKEFLAGS MFLAGS MAKELEVEL
jobs=${JOBS:-$(cores)}

# Configuring takes a moment only, and doing it every time lets LLAMA_DIR change.
sh setup/cmake.sh cmake -S . -B "$folder" --no-warn-unused-cli -DCMAKE_TARGET_MESSAGES=OFF \
    -DREINS_INSTALL_MISSING=ON -DLLAMA_DIR:STRING="${LLAMA_DIR:-}" "$@" >/dev/null
[ "$target" != reins ] || [ -e "$folder/reins" ] ||
    say "building $folder/reins, which takes a few minutes the first time"
build() {
    CARGO_BUILD_JOBS=$jobs sh setup/cmake.sh cmake --build "$folder" --target "$target" \
        --parallel "$jobs"
}
if [ -z "${QUIET:-}" ]; then
    build >&2
elif ! build >"$folder/build.log" 2>&1; then
    tail -n 40 "$folder/build.log" >&2
    fail "the build failed; all its output is in $folder/build.log"
fi
