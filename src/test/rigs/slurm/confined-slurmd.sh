#!/bin/bash
# Usage: confined-slurmd.sh start|stop GROUP
# Runs slurmd so that it can deny devices to jobs. It sees only the devices controller of cgroup
# v1, and of that only a new group of its own, which `stop` empties and removes.
set -euo pipefail
group=/run/devices/$2
if [ "$1" = stop ]; then
    for _ in {1..100}; do
        grep -rh --include=cgroup.procs '^[1-9]' "$group" | xargs -r kill -KILL || true
        find "$group" -depth -type d -delete && exit
        sleep 0.2
    done
    exit 1
fi
mkdir /run/devices
mount -t cgroup -o devices cgroup /run/devices
mkdir "$group"
echo $$ >"$group/cgroup.procs"
exec unshare --cgroup sh -ec '
    mount -t tmpfs tmpfs /sys/fs/cgroup
    mkdir /sys/fs/cgroup/devices
    mount -t cgroup -o devices cgroup /sys/fs/cgroup/devices
    exec slurmd'
