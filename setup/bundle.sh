#!/bin/sh
# Usage: bundle.sh PROGRAM FOLDER
# On Debian, makes FOLDER hold the program with every library that it loads, the C library and its
# loader too. So it runs from any place on any Linux with this kind of processor.
. "$(dirname -- "$0")/common.sh"

program=$1
bundle=$2
share=$bundle/share

libraries_of() {
    ldd "$@" | sed -n 's|^[[:space:]].*=> \(/.*\) (0x.*|\1|p' | sort -u
}

rm -rf "$bundle"
mkdir -p "$bundle/bin" "$bundle/lib" "$share/reins" "$share/man/man1" "$share/doc/reins/licenses"
strip -o "$bundle/lib/reins" "$program"
cp package/launcher.sh "$bundle/bin/reins"
chmod +x "$bundle/bin/reins"
cp -L "$(ldd "$program" | sed -n 's|^[[:space:]]*\(/.*/ld-linux[^ ]*\) .*|\1|p')" "$bundle/lib/ld.so"

# ggml loads its code for this CPU as it runs, and Reins has it look beside libllama.
ggml=$(libraries_of "$program" | grep /libggml.so)
set -- "${ggml%/*}"/ggml/backends*/libggml-cpu*.so "${ggml%/*}"/ggml/backends*/libggml-rpc.so
[ -f "$1" ] || fail "this needs Debian's libllama; \`make dist\` provides it"
# shellcheck disable=SC2046 # the system's libraries have no spaces in their paths
cp -L "$@" $(libraries_of "$program" "$@") "$bundle/lib"

# Debian keeps each package's licence, and says where its source is.
owners=$({ libraries_of "$program" "$@" && printf '%s\n' "$@"; } | xargs realpath | xargs dpkg -S)
for package in $(echo "$owners" | cut -d: -f1 | sort -u); do
    cp "/usr/share/doc/$package/copyright" "$share/doc/reins/licenses/$package"
    dpkg-query -W -f '${Package} ${Version}\n' "$package"
done >"$share/doc/reins/debian-packages.txt"
cp -R /usr/share/common-licenses "$share/doc/reins/licenses"
cp src/chat/rust/Cargo.lock "$share/doc/reins/rust-crates.txt"

cp -R LICENSE README.md docs "$share/doc/reins"
cp -R presets package/haproxy.cfg examples/*.rules examples/*.txt "$share/reins"
"$bundle/bin/reins" man >"$share/man/man1/reins.1"
