#!/bin/bash
# Usage: node.sh DEBIAN_ROOT NVML_STAND_IN IMAGE
# Makes the sandbox a node with containerd, and gives it a driver and the images.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
root=$1 nvml=$2 image=$3

for folder in /var/lib/kubelet /var/lib/containerd; do mount --mkdir -t tmpfs tmpfs "$folder"; done
# Outside a cgroup namespace, this would reset the options of the host's mount.
unshare --cgroup mount -t cgroup2 -o ro cgroup2 /sys/fs/cgroup
mount --make-rshared /

# The kubelet insists on these. It gets copies, and the host's stay as they are.
pretend() { echo "$2" >"/run/sysctl-${1##*/}" && mount --bind "/run/sysctl-${1##*/}" "/proc/sys/$1"; }
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/keys/root_maxbytes 25000000
touch /dev/kmsg
mount --mkdir -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
ln -s pts/ptmx /dev/ptmx
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
# These belong to the sandbox's own network.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net

install -D /dev/stdin /etc/cni/net.d/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam":
  {"type": "host-local", "subnet": "198.51.100.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END

library=/usr/lib/$(uname -m)-linux-gnu/libnvidia-ml.so.1
install -m 755 "$nvml" "$library"
ln -s "$nvml.state" "$library.state"
chmod a+rw "$nvml".state*
echo "$nvml.state" >/etc/kubernetes/nvml-state
for runtime in plain nvidia; do ln -s "$here/runtime.sh" "/usr/local/bin/$runtime-runtime"; done

"$here/service.sh" start containerd
"$here/images.sh" "$root" "$image"
