# Sourced by the scripts in this folder. They work from the root of the checkout.
# shellcheck shell=sh
set -eu
CDPATH='' cd -- "$(dirname -- "$0")/.."
deps=$PWD/.deps

# shellcheck disable=SC2034 # used by the scripts that source this one
{
    default_model=Qwen/Qwen3-0.6B-GGUF:Qwen3-0.6B-Q8_0.gguf
    fallback_models='HuggingFaceTB/SmolLM2-135M-Instruct openai-community/gpt2'
}

say() {
    printf 'set-up: %s\n' "$*" >&2
}

fail() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null 2>&1
}

# Makes a second set-up in this checkout wait its turn at the step named $1. The kernel drops the
# lock when the script ends, so an interrupted run leaves none behind.
lock() {
    mkdir -p "$deps"
    if have flock; then
        exec 9>"$deps/$1.lock"
        flock -n 9 || {
            say "waiting for another set-up to finish with $1"
            flock 9
        }
    fi
}

# An environment in folder $1 gets its stamp last, so one that was interrupted has none. The stamp
# holds what was asked for, $2, and the folder's path, because environments can't be moved.
stamp() {
    printf '%s\n' "$1" "$2" >"$1/reins-stamp"
}

is_stamped() {
    [ -f "$1/reins-stamp" ] && [ "$(cat "$1/reins-stamp")" = "$(printf '%s\n' "$1" "$2")" ]
}

cores() {
    nproc 2>/dev/null || getconf _NPROCESSORS_ONLN
}
