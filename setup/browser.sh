#!/bin/sh
# Prepares .deps/browser for the tests in tests/browser, and prints the path of Chromium.
. "$(dirname -- "$0")/common.sh"

[ -z "${CHROMIUM:-}" ] || have "$CHROMIUM" || fail "CHROMIUM is $CHROMIUM, which is no program"
for name in "${CHROMIUM:-chromium}" chromium-browser google-chrome; do
    if have "$name"; then
        sh setup/venv.sh browser
        command -v "$name"
        exit 0
    fi
done
fail "install Chromium (Debian: apt-get install chromium), or set CHROMIUM to its path"
