#!/bin/sh
# Usage: bare.sh [BWRAP_OPTION...] -- COMMAND...
# Runs a command in a minimal Debian 12, with the newest archive unpacked in "/opt/my reins".
# Of this machine's files it sees the models alone.
cd "$(dirname -- "$0")/../.." || exit
set -eu
home=$PWD/.deps/bare
if [ ! -f "$home/reins-stamp" ]; then
    [ "$(id -u)" -eq 0 ] && as_root='env' || as_root=sudo
    $as_root rm -rf --one-file-system "$home"
    mkdir -p "$home"
    # shellcheck disable=SC2086 # no word at all if there is no mirror
    $as_root /usr/sbin/debootstrap --variant=minbase bookworm "$home/root" ${DEBIAN_MIRROR:-} >"$home/log"
    touch "$home/reins-stamp"
fi
for archive in dist/reins-*.tar.gz; do
    if [ ! -e "$home/unpacked" ] || [ -n "$(find "$archive" -newer "$home/unpacked")" ]; then
        rm -rf "$home/unpacked" && mkdir "$home/unpacked"
        tar --extract --file "$archive" --directory "$home/unpacked" --strip-components 1
    fi
done
exec bwrap --die-with-parent --tmpfs / --dev /dev --proc /proc --ro-bind /sys /sys --dir /tmp \
    --ro-bind "$home/root/usr" /usr --ro-bind "$home/root/etc" /etc --symlink usr/bin /bin \
    --symlink usr/lib /lib --symlink usr/lib64 /lib64 --ro-bind "$home/unpacked" "/opt/my reins" \
    --ro-bind .deps/models "$PWD/.deps/models" --chdir /tmp --clearenv \
    --setenv PATH "/opt/my reins/bin:/usr/bin:/usr/sbin" "$@"
