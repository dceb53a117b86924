#!/bin/sh
# Usage: lint.sh check BUILD, or lint.sh format
# Runs every linter before it fails, so that one run shows all there is to fix.
. "$(dirname -- "$0")/common.sh"

sh setup/venv.sh lint
web_tools=$(sh setup/web.sh)
PATH=$deps/lint/bin:$web_tools:$PATH

# Usage: on_files PATTERN COMMAND...
on_files() {
    pattern=$1
    shift
    for folder in src include setup tests tools examples python package; do
        [ ! -d $folder ] || find $folder -name "$pattern" -print0
    done | xargs -0 "$@"
}

if [ "$1" = format ]; then
    on_files '*.[ch]' clang-format -i
    sh setup/cargo.sh fmt
    prettier --log-level warn --print-width 100 --write web tests/cli/*.js
    ruff check --quiet --select I --fix
    exec ruff format --quiet
fi

# mypy needs the packages that the scripts import.
sh setup/venv.sh venv
sh setup/venv.sh browser
sh setup/venv.sh evaluation
# The Python package has a build of its own, whose flags clang-tidy needs.
sh setup/python.sh wheel >/dev/null

failed=
on_files '*.[ch]' clang-format --dry-run -Werror || failed="$failed clang-format"
sh setup/cargo.sh fmt --check || failed="$failed rustfmt"
# In the build's profile, so that the crates' build scripts and macros are compiled only once.
sh setup/cargo.sh clippy --quiet --release --locked -- --deny warnings || failed="$failed clippy"
ruff check --quiet || failed="$failed ruff-check"
ruff format --quiet --check || failed="$failed ruff-format"
# A folder at a time, since each benchmark's module has the same name.
for folder in setup tools/*/; do
    case $folder in
    tools/playground/) packages=browser ;;
    tools/evaluation/) packages=evaluation ;;
    tools/python/) packages=binding folder="$folder python/reins" ;;
    *) packages=venv ;;
    esac
    # shellcheck disable=SC2086 # one or two folders
    mypy --strict --no-error-summary --python-executable "$deps/$packages/bin/python" \
        tools/harness.py $folder || failed="$failed mypy"
done
prettier --log-level warn --print-width 100 --check web tests/cli/*.js || failed="$failed prettier"
tsc --project web/checks || failed="$failed tsc"
NODE_PATH=$deps/web/node_modules eslint --config web/checks/eslint.cjs --max-warnings 0 \
    web tests/cli/*.js || failed="$failed eslint"
on_files '*.sh' shellcheck --external-sources --source-path=SCRIPTDIR .ci/run ||
    failed="$failed shellcheck"
# Headers are checked through the files that include them.
# shellcheck disable=SC2016 # for the inner shell
on_files '*.c' -n 1 -P "${JOBS:-$(cores)}" sh -c '
    case $2 in *python/*) set -- build-python/cmake "$2" ;; esac
    clang-tidy --quiet -p "$1" "$2"' sh "$2" || failed="$failed clang-tidy"
[ -z "$failed" ] || fail "these found fault:$failed"
