#!/bin/sh
# Usage: cargo.sh fmt|clippy ARGUMENT...
# Runs one of Rust's linters on our crate: the system's if it has that one and is recent enough, else
# conda-forge's.
. "$(dirname -- "$0")/common.sh"

cd src/chat/rust
needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
minor=$(cargo --version 2>/dev/null | sed -n 's/^cargo 1\.\([0-9]*\).*/\1/p')
if [ "${minor:-0}" -lt "${needed#1.}" ] || ! "cargo-$1" --version >/dev/null 2>&1; then
    sh ../../../setup/conda.sh rust "rust>=$needed" ||
        fail "install Rust $needed or later with rustfmt and clippy, or micromamba"
    PATH=$deps/rust/bin:$PATH
fi
# Called by name, because cargo would look in its own home before the PATH.
CARGO_TARGET_DIR=$deps/cargo CARGO_BUILD_JOBS=${JOBS:-$(cores)} exec "cargo-$1" "$@"
