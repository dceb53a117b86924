#!/bin/sh
# Usage: native.sh [CMAKE_OPTION...]
# Builds llama.cpp's pinned release for this machine into .deps/native, which later builds link.
. "$(dirname -- "$0")/common.sh"

repository=${LLAMA_REPOSITORY:-https://github.com/ggml-org/llama.cpp}
release=${LLAMA_RELEASE:-b$(sed -n 's/^set(llama_build \(.*\))$/\1/p' cmake/Llama.cmake)}
source=$deps/native-source
prefix=$deps/native

[ -z "${LLAMA_DIR:-}" ] || fail "LLAMA_DIR is set, and would be linked instead: unset it first"
have git || fail "install git"
have "${CXX:-c++}" || [ -n "${CXX:-}" ] ||
    fail "install a C++ compiler: build-essential (Debian), gcc-c++ (Fedora) or Xcode's tools (macOS)"

origin=\$ORIGIN
if [ "$(uname)" = Darwin ]; then
    device=Metal origin=@loader_path
    set -- -DGGML_METAL=ON "$@"
elif have nvcc; then
    device=CUDA
    set -- -DGGML_CUDA=ON "$@"
elif have glslc && { [ -n "${VULKAN_SDK:-}" ] || pkg-config --exists vulkan 2>/dev/null; }; then
    device=Vulkan
    set -- -DGGML_VULKAN=ON "$@"
else
    device="the CPU, since there is neither nvcc nor Vulkan's glslc and headers"
fi

lock native
is_stamped "$prefix" "$repository $release $*" && exit 0

if ! is_stamped "$source" "$repository $release"; then
    say "fetching llama.cpp $release from $repository"
    rm -rf "$source"
    git -c advice.detachedHead=false clone --quiet --depth 1 --branch "$release" -- \
        "$repository" "$source" || fail "could not fetch it; LLAMA_REPOSITORY names a mirror"
    stamp "$source" "$repository $release"
fi

say "building it for $device. That takes minutes, and for CUDA up to an hour"
unset MAKEFLAGS MFLAGS MAKELEVEL
# CMake would remember an option of the last run, such as a toolkit that has gone since.
rm -rf "$source/build/CMakeCache.txt" "$source/build/bin"
{
    sh setup/cmake.sh cmake -S "$source" -B "$source/build" -DCMAKE_BUILD_TYPE=Release \
        -DBUILD_SHARED_LIBS=ON -DGGML_NATIVE=ON -DGGML_RPC=ON -DLLAMA_BUILD_TESTS=OFF \
        -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_SERVER=OFF -DLLAMA_OPENSSL=OFF \
        -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON "-DCMAKE_INSTALL_RPATH=$origin" "$@" &&
        sh setup/cmake.sh cmake --build "$source/build" --target llama mtmd \
            --parallel "${JOBS:-$(cores)}"
} >"$source/log" 2>&1 || {
    tail -n 20 "$source/log" >&2
    fail "llama.cpp did not build; see .deps/native-source/log. NATIVE_FLAGS adds CMake options"
}

# llama.cpp's own install step would need all its programs built.
rm -rf "$prefix"
mkdir -p "$prefix/lib" "$prefix/include"
cp -RP "$source"/build/bin/lib* "$prefix/lib"
cp "$source"/include/*.h "$source"/ggml/include/*.h "$source"/tools/mtmd/mtmd*.h "$prefix/include"
stamp "$prefix" "$repository $release $*"
say "every build links .deps/native from now on; delete that folder to go back"
