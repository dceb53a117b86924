#!/bin/sh
# Installs SillyTavern from npm into .deps/sillytavern.
. "$(dirname -- "$0")/common.sh"

package=sillytavern@1.19.0
prefix=$deps/sillytavern

lock sillytavern
if ! have npm || ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' 2>/dev/null; then
    fail "SillyTavern needs Node.js 20 or later, with npm"
fi
is_stamped "$prefix" "$package" && exit 0

say "installing $package into .deps/sillytavern"
rm -rf "$prefix"
mkdir -p "$prefix"
npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --loglevel error "$package" >&2 ||
    fail "npm could not install $package"
stamp "$prefix" "$package"
