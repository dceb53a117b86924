#!/bin/sh
# Usage: archive.sh BUNDLE FOLDER
# Packs what bundle.sh made into FOLDER, as reins-VERSION-linux-PROCESSOR.tar.gz.
. "$(dirname -- "$0")/common.sh"

name=$("$1/bin/reins" --version | tr ' ' -)-linux-$(uname -m)
mkdir -p "$2"
tar --create --gzip --file "$2/$name.part" --directory "$1" --owner 0 --group 0 \
    --transform "s|^|$name/|S" bin lib share
mv "$2/$name.part" "$2/$name.tar.gz"
say "made $2/$name.tar.gz"
