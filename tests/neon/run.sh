#!/bin/sh
# Usage: run.sh BUILD
# Runs the sampler's NEON kernels under qemu-user, and fails unless they give the native ones' bits.
set -eu
build=$1

for tool in aarch64-linux-gnu-gcc qemu-aarch64; do
    if ! command -v $tool >/dev/null; then
        echo "$tool is missing. On Debian: apt-get install gcc-aarch64-linux-gnu" \
            "libc6-dev-arm64-cross qemu-user" >&2
        exit 1
    fi
done

sampler=src/core/sampler
aarch64-linux-gnu-gcc -std=c11 -O2 -static -ffp-contract=off -D_GNU_SOURCE -Wall -Wextra -Werror \
    -Iinclude -Isrc tests/neon/digest.c $sampler/kernels*.c $sampler/pool.c $sampler/rank.c \
    $sampler/mass.c $sampler/draw.c $sampler/chain.c $sampler/feedback.c -lm \
    -o "$build/tests/digest-aarch64"

native=$("$build/tests/digest")
emulated=$(qemu-aarch64 "$build/tests/digest-aarch64")
printf '%s\n' "$native" "$emulated"
printf '%s\n' "$emulated" | grep -q ' NEON$'
if [ "$(printf '%s\n' "$native" "$emulated" | cut -d ' ' -f 1 | sort -u | wc -l)" -ne 1 ]; then
    echo "The instruction sets disagree." >&2
    exit 1
fi
