#!/bin/sh
# Usage: model.sh BUILD
# Makes .deps/models/default.gguf a link to the best model that the hub will give.
. "$(dirname -- "$0")/common.sh"

build=$1
models=$deps/models

# The link is relative, so that it survives moving the checkout.
choose() {
    ln -sf "$1" "$models/default.gguf"
}

# Only a refusal is a reason to settle for less. After a broken connection or Ctrl-C, the next run
# should resume the better model.
stop_unless_refused() {
    [ "$1" -eq 2 ] || fail "no model yet. Run make again, or give reins a GGUF of your own with -m"
}

lock model
[ -f "$models/default.gguf" ] && exit 0

say "downloading the default model, ${default_model%:*}"
if path=$(REINS_CACHE=$models "$build/reins-fetch" "$default_model"); then
    choose "${path#"$models/"}"
    exit 0
else
    stop_unless_refused $?
fi

for repo in $fallback_models; do
    say "that model is not to be had here; falling back to $repo"
    if sh setup/convert.sh "$build" "$repo"; then
        choose "${repo#*/}.gguf"
        say "the model is $repo, which is smaller and weaker than ${default_model%:*}."
        say "to try for that again, delete .deps/models/default.gguf and run make model"
        exit 0
    else
        stop_unless_refused $?
    fi
done
fail "the hub gave no model. Link a GGUF of your own as .deps/models/default.gguf"
