#!/bin/sh
# Usage: conda.sh NAME PACKAGE...
# Makes .deps/NAME an environment of these conda-forge packages. If it can't, the caller says what
# to install instead.
. "$(dirname -- "$0")/common.sh"

name=$1
shift
prefix=$deps/$name

lock "$name"
is_stamped "$prefix" "$*" && exit 0

for manager in micromamba mamba conda; do
    if have "$manager"; then
        say "installing $* from conda-forge into .deps/$name"
        rm -rf "$prefix"
        "$manager" create --yes --quiet --prefix "$prefix" \
            --override-channels --channel conda-forge "$@" >&2 9>&- ||
            fail "$manager could not install $*"
        stamp "$prefix" "$*"
        exit 0
    fi
done
fail "found no micromamba, mamba or conda to install $* with"
