#!/bin/sh
# Usage: convert.sh BUILD OWNER/REPO
# Downloads a checkpoint and converts it to .deps/models/REPO.gguf, unless that exists. Like
# reins-fetch, it exits with 2 if the hub lacks or refuses the model.
. "$(dirname -- "$0")/common.sh"

fetch=$1/reins-fetch
repo=$2
name=${repo#*/}
output=$deps/models/$name.gguf
checkpoint=$deps/models/$name.checkpoint

lock convert
[ -f "$output" ] && exit 0

for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
    path=$(REINS_CACHE=$checkpoint "$fetch" "$repo:$file")
    ln -sf "$path" "$checkpoint/$file"
done
sh setup/venv.sh venv || exit 1
say "converting $repo to GGUF"
"$deps/venv/bin/python" setup/convert.py "$checkpoint" "$output" "$name" || exit 1
rm -r "$checkpoint"
