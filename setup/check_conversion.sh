#!/bin/sh
# Usage: check_conversion.sh BUILD
# Converts both fallback models and compares them with transformers.
. "$(dirname -- "$0")/common.sh"

sh setup/venv.sh reference
# shellcheck disable=SC2086 # a list
HF_HUB_CACHE=$deps/reference/hub "$deps/reference/bin/python" setup/check_conversion.py \
    "$1/reins-logits" $fallback_models
