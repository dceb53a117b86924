#!/bin/sh
# Usage: check_conversion.sh BUILD
# Converts both fallback models and compares them with transformers.
. "$(dirname -- "$0")/common.sh"

sh setup/venv.sh reference
for repo in $fallback_models; do
    sh setup/convert.sh "$1" "$repo"
    HF_HUB_CACHE=$deps/reference/hub "$deps/reference/bin/python" setup/check_conversion.py \
        "$1/reins-logits" "$repo" "$deps/models/${repo#*/}.gguf"
done
