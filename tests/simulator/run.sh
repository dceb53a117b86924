#!/bin/sh
# Usage: run.sh BUILD
# Runs the simulator on JOBS cores, for RUNS runs in all or for MINUTES (1 without either), from the
# seed SEED on (without it, from a new one).
set -eu
jobs=${JOBS:-$(getconf _NPROCESSORS_ONLN)}
first=${SEED:-$(($(date +%s) % 1000000 * 1000000))}
[ -n "${RUNS:-}" ] || MINUTES=${MINUTES:-1}
case "$jobs$first${RUNS:-}${MINUTES:-}" in
*[!0-9]*)
    echo "JOBS, SEED, RUNS and MINUTES must be whole numbers." >&2
    exit 2
    ;;
esac
[ -z "${MINUTES:-}" ] || export REINS_SECONDS=$((MINUTES * 60))
each=$(((${RUNS:-1000000000} + jobs - 1) / jobs))

echo "Simulating on $jobs cores, from seed $first." >&2
seq -f %.0f "$first" "$each" $((first + each * jobs - 1)) |
    xargs -P "$jobs" -I FIRST env REINS_SEED=FIRST REINS_SEEDS="$each" "$1/tests/simulator"
