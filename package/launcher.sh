#!/bin/sh
# Starts Reins with the loader and the libraries of its archive. A link to this file works too.
lib=$(dirname -- "$(readlink -f -- "$0")")/../lib
# The loader reads these as separators, and would then look in the wrong folders.
case $lib in *[:\;]*)
    echo "reins: error: move Reins to a folder with no : or ; in its path" >&2
    exit 1
    ;;
esac
exec "$lib/ld.so" --library-path "$lib" --argv0 reins "$lib/reins" "$@"
