#!/bin/sh
# Installs the checkers of web/ from npm into .deps/web, and prints what to put before PATH for them.
. "$(dirname -- "$0")/common.sh"

prefix=$deps/web
packages=$(grep -v '^#' setup/requirements/web.txt)
folders=$prefix/node_modules/.bin

# The releases that ESLint runs on.
if ! have npm || ! node -e 'const [major, minor] = process.versions.node.split(".").map(Number);
        process.exit(major >= 24 || minor >= { 20: 19, 22: 13 }[major] ? 0 : 1)' 2>/dev/null; then
    sh setup/conda.sh node 'nodejs>=24' || fail "install Node.js 24 or later with npm, or micromamba"
    folders=$folders:$deps/node/bin
fi

lock web
if ! is_stamped "$prefix" "$packages"; then
    say "installing setup/requirements/web.txt into .deps/web"
    rm -rf "$prefix"
    mkdir -p "$prefix"
    # shellcheck disable=SC2086 # a word for each package
    PATH=$folders:$PATH npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund \
        --loglevel error $packages >&2 || fail "npm could not install setup/requirements/web.txt"
    stamp "$prefix" "$packages"
fi
printf '%s\n' "$folders"
