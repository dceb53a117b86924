#!/bin/sh
# Usage: npm.sh NAME PACKAGE@VERSION
# Installs a client that a test drives from npm into .deps/NAME, and runs none of its scripts.
. "$(dirname -- "$0")/common.sh"

name=$1
package=$2
prefix=$deps/$name

lock "$name"
if ! have npm || ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' 2>/dev/null; then
    fail "$package needs Node.js 20 or later, with npm"
fi
is_stamped "$prefix" "$package" && exit 0

say "installing $package into .deps/$name"
rm -rf "$prefix"
mkdir -p "$prefix"
npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --loglevel error "$package" >&2 ||
    fail "npm could not install $package"
stamp "$prefix" "$package"
