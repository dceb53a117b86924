#!/bin/sh
# Debian's llama-server, as if it were installed here.
exec sh "$(dirname -- "$0")/../../setup/debian.sh" llama-server "$@"
