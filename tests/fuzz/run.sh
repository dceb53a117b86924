#!/bin/sh
# Usage: run.sh BUILD
# Fuzzes each of TARGETS (all without it) for MINUTES (10 without it). What it learns stays in BUILD
# for the next run. An input that fails is left there too; mend the fault and move it to inputs/.
set -eu
inputs=$(dirname -- "$0")/inputs
work=$1/fuzz
mkdir -p "$work"

# The names of the options, and the marks of the formats.
{
    sed -n 's/^OPTION(\([a-z_0-9]*\),.*/"\1"/p' src/core/options.def
    cat "$inputs"/*/* | LC_ALL=C grep -aoE '<[!#-;=?-[^-~]{2,24}>|\[[A-Z_]+\]|[a-zA-Z_$]{4,24}' |
        sort -u | sed 's/.*/"&"/'
} >"$work/words"

failed=
for target in ${TARGETS:-$(ls "$inputs")}; do
    mkdir -p "$work/$target"
    TARGET=$target "$1/tests/fuzzer" -max_total_time=$((${MINUTES:-10} * 60)) -max_len=2048 \
        -timeout=60 -entropic_scale_per_exec_time=1 \
        -dict="$work/words" -artifact_prefix="$work/$target-" \
        "$work/$target" "$inputs/$target" 2>"$work/$target.log" || failed="$failed $target"
    echo "$target: $(tail -n 1 "$work/$target.log")"
done
[ -z "$failed" ] || {
    echo "These failed, and have their logs in $work:$failed" >&2
    exit 1
}
