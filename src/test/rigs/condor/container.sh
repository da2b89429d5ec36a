#!/bin/bash
# Usage: container.sh [OUTSIDE INSIDE]...
# Starts a startd for the sandbox's pool, with pids of its own, an empty /run and these volumes.
set -euo pipefail
if [ $$ != 1 ]; then
    exec setsid -f unshare --mount --pid --fork --mount-proc "$0" "$@" </dev/null >/var/log/container 2>&1
fi
mount --mkdir --rbind /run /mnt/run
mount -t tmpfs tmpfs /run
install -d -o condor -g condor /run/condor /run/lock/condor
while [ $# -gt 0 ]; do
    mount --mkdir --bind "${1/#\/run/\/mnt\/run}" "$2"
    shift 2
done
umount --lazy /mnt/run
export _CONDOR_DAEMON_LIST='MASTER STARTD' _CONDOR_USE_SHARED_PORT=false
export _CONDOR_SEC_USE_FAMILY_SESSION=false
exec condor_master -f
