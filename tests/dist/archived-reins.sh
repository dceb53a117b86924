#!/bin/sh
# The archive's program, as if it were installed here.
exec sh "$(dirname -- "$0")/bare.sh" -- reins "$@"
