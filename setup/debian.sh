#!/bin/sh
# Usage: debian.sh COMMAND...
# Runs a command in this checkout, inside a Debian testing root that has Debian's own libllama.
# Making the root takes root's rights, once. Entering it takes none.
. "$(dirname -- "$0")/common.sh"

packages=$(cat setup/requirements/debian.txt)
home=$deps/debian
root=$home/root

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

make_root() {
    PATH=$PATH:/usr/sbin:/sbin
    have debootstrap || fail "install debootstrap (the package has that name)"
    say "installing Debian testing and its libllama into .deps/debian"
    mkdir -p "$home"
    rm -f "$home/reins-stamp"
    as_root rm -rf --one-file-system "$root"
    # shellcheck disable=SC2086 # no word at all if there is no mirror
    as_root debootstrap --variant=minbase testing "$root" ${DEBIAN_MIRROR:-} >"$home/log" 2>&1 ||
        fail "debootstrap failed; see .deps/debian/log"
    # The root reaches the mirror as this machine does: by its proxy, and with its rules on dates.
    { apt-config dump 2>/dev/null || true; } | sed -nE '/^Acquire::(https?::Proxy|Check-)/p' |
        as_root tee "$root/etc/apt/apt.conf.d/host" >/dev/null
    # shellcheck disable=SC2086 # a list of words
    as_root bwrap --bind "$root" / --dev /dev --proc /proc --cap-add ALL \
        --setenv DEBIAN_FRONTEND noninteractive --setenv LC_ALL C.UTF-8 \
        sh -c 'apt-get update && apt-get install --yes --no-install-recommends "$@" && apt-get clean' \
        sh $packages >>"$home/log" 2>&1 || fail "apt-get failed; see .deps/debian/log"
    stamp "$home" "$packages"
}

have bwrap || fail "install bubblewrap (the package has that name)"
lock debian
is_stamped "$home" "$packages" || make_root
exec 9>&-

# What was built for this machine's C library is of no use in there, so .deps and the Python
# package's build folder are the root's own. The models and ../shared are this machine's.
mkdir -p "$home/deps/models" "$home/build-python" "$home/user" "$deps/models" build-python
# Debian keeps the RPC server off the PATH.
rpc_folder=$(cd "$root" && echo usr/libexec/*/llama/bin)
# Nothing can be mounted on a link. The root shares /tmp, so a link there needs its target instead.
shared=${PWD%/*}/shared
case $shared in /tmp/*) shared=$(realpath -m "$shared") ;; esac
exec bwrap --die-with-parent --tmpfs / --dev /dev --proc /proc --ro-bind /sys /sys \
    --ro-bind "$root/usr" /usr --ro-bind "$root/etc" /etc --bind /tmp /tmp \
    --ro-bind "$root/var/lib/dpkg" /var/lib/dpkg \
    --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
    --ro-bind-try /etc/resolv.conf /etc/resolv.conf --ro-bind-try /etc/hosts /etc/hosts \
    --ro-bind-try /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt \
    --bind "$home/user" /home/user --bind "$PWD" "$PWD" \
    --ro-bind-try "$shared" "$shared" \
    --bind "$home/deps" "$deps" --bind "$deps/models" "$deps/models" \
    --bind "$home/build-python" "$PWD/build-python" --chdir "$PWD" \
    --setenv HOME /home/user --setenv PATH "/usr/bin:/usr/sbin:/$rpc_folder" \
    --setenv LC_ALL C.UTF-8 --unsetenv LLAMA_DIR --unsetenv PYTHON --unsetenv CARGO_HOME "$@"
