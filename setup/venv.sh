#!/bin/sh
# Usage: venv.sh NAME
# Makes .deps/NAME a Python environment with the packages in setup/requirements/NAME.txt.
. "$(dirname -- "$0")/common.sh"

name=$1
venv=$deps/$name
requirements=setup/requirements/$name.txt
wanted=$(cat "$requirements")

lock "$name"
is_stamped "$venv" "$wanted" && "$venv/bin/python" -c '' 2>/dev/null && exit 0

# Debian's python3 has no ensurepip, and so no working venv, until python3-venv is installed.
python=${PYTHON:-python3}
if ! "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    sh setup/conda.sh python python=3.12 ||
        fail "install Python 3.10 or later with venv (Debian: python3-venv), or micromamba"
    python=$deps/python/bin/python
fi

say "installing $requirements into .deps/$name"
"$python" -m venv --clear "$venv"
"$venv/bin/python" -m pip install --quiet --requirement "$requirements" >&2
stamp "$venv" "$wanted"
