#!/bin/bash
# Usage: sandbox-init.sh ROOT WORK JDK TREE own-network|host-network [SHARED...]
# Process 1 of a sandbox, started in new namespaces. It lays a private, writable layer in memory
# over ROOT and moves into it, prints its pid as the host sees it, and lives until its input ends.
# Then the kernel ends every process inside and drops the mounts, also when the tests were killed.
set -euo pipefail
[ $$ = 1 ] || { echo "sandbox-init.sh must be process 1 of new namespaces" >&2; exit 1; }
here=$(dirname "$(realpath "$0")")
root=$1 work=$2 jdk=$3 tree=$4 network=$5
shift 5
umask 022
read -r host_pid _ </proc/self/stat

mkdir -p "$work/layers" "$work/log"
mount -t tmpfs tmpfs "$work/layers"
cd "$work/layers"
mkdir lower upper scratch merged
mount --bind "$root" lower
mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=scratch overlay merged
cd merged

# bind FOLDER PATH_INSIDE rw|ro
bind() {
    mkdir -p ".$2"
    mount --bind -o "$3" "$1" ".$2"
}

# The kernel's settings, log and devices are the host's, so they stay out of reach.
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs dev
cp -a /dev/{null,zero,full,random,urandom,fd,stdin,stdout,stderr} dev/
mkdir -m 1777 dev/shm

bind "$work/log" /var/log rw
bind "$here" /rig ro
bind "$tree" /opt/gpukeeper rw
bind "$jdk" /opt/jdk ro
# Debian's JDK keeps its configuration in /etc, behind links.
find "$jdk" -lname '/*' -xtype f -printf '%l\0' | xargs -0r cp -L --parents -t .
for shared in "$@"; do bind "$shared" "$shared" rw; done

# Without its own name here, a scheduler's programs wait a minute for DNS.
echo '127.0.0.1 node1.test node1 localhost' >etc/hosts
: >etc/resolv.conf

pivot_root . mnt
cd /
hash -r
umount --lazy /mnt
hostname node1
[ "$network" = host-network ] || ip link set lo up

# A class archive fits one path alone. The first sandbox makes it for all that share the tree.
JAVA_HOME=/opt/jdk flock /opt/gpukeeper /opt/gpukeeper/libexec/gpukeeper-archive-classes </dev/null
mount -o remount,bind,ro /opt/gpukeeper

for user in alice bob; do useradd --create-home --no-log-init "$user"; done

echo "$host_pid"
cat >/dev/null # bash reaps orphans while it waits for this
