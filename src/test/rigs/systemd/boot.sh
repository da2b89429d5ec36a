#!/bin/bash
# Usage: boot.sh ROOT WORK SHARED
# Boots systemd on a private, writable layer over ROOT, with no network, a noexec /tmp, and SHARED
# at /srv/shared. Prints the pid of that systemd, and ends it all when the input ends.
set -euo pipefail
self=$(realpath "$0")

if [ "$1" = --inside ]; then
    root=$2 work=$3 shared=$4
    # nspawn keeps its books in /run, and must see only the control group that was made for it.
    mount -t tmpfs tmpfs /run
    umount --recursive --lazy /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir "$work/layers"
    mount -t tmpfs tmpfs "$work/layers"
    cd "$work/layers"
    mkdir lower upper scratch merged
    mount --bind "$root" lower
    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=scratch overlay merged
    exec systemd-nspawn --quiet --directory=merged --machine=node1 --private-network \
        --register=no --keep-unit --console=passive --link-journal=no --capability=CAP_SYSLOG \
        --tmpfs=/tmp:noexec,mode=1777 --bind="$shared:/srv/shared" --boot -- --unit=basic.target
fi

"${self%/*}/../host-packages.sh" systemd-nspawn=systemd-container pgrep=procps >&2
group=$(findmnt -n -t cgroup2 -o TARGET | sed -n 1p)$(sed -n 's/^0:://p' /proc/self/cgroup)
group=$group/gpukeeper-test-$$
mkdir "$group"
finish() {
    echo 1 >"$group/cgroup.kill"
    until find "$group" -depth -type d -delete 2>/dev/null; do sleep 0.1; done
}
trap finish EXIT

(
    echo "$BASHPID" >"$group/cgroup.procs"
    umask 022
    exec unshare --mount --cgroup --pid --fork --mount-proc "$self" --inside "$@" </dev/null >&2
) &
unshare=$!
until nspawn=$(pgrep --parent "$unshare") && pgrep --parent "$nspawn" --exact systemd; do
    kill -0 "$unshare"
    sleep 0.1
done
cat >/dev/null
