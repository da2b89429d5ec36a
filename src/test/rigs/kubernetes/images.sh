#!/bin/bash
# Usage: images.sh DEBIAN_ROOT IMAGE
# Gives containerd a pause image, and gpukeeper's with the settings of the real one. Importing
# Debian and Java would take a minute, so the base layer is a mount, and runtime.sh adds /opt.
set -euo pipefail
root=$1 image=$2
cd "$(mktemp -d)"

touch base
tar -cf base.tar base
# Debian's JDK keeps its configuration in /etc, behind links.
find /opt/jdk -lname '/*' -xtype f -printf '%l\0' | tar -cPhf top.tar --transform='s,^/,,' --null -T -

# configure NAME: writes an image's configuration around the settings on standard input.
configure() {
    jq --arg architecture "$(dpkg --print-architecture)" \
        '{$architecture, os: "linux", config: ., rootfs: {type: "layers", diff_ids: $ARGS.positional}}' \
        --args "sha256:$(sha256sum <base.tar | cut -c-64)" "sha256:$(sha256sum <top.tar | cut -c-64)" \
        >"$1.json"
}
configure pause <<END
{"Entrypoint": ["/usr/bin/tini", "--", "/usr/bin/sleep", "infinity"], "User": "65535:65535"}
END
configure gpukeeper <<END
{"Entrypoint": ["/opt/gpukeeper/bin/gpukeeper"], "Cmd": ["run"], "Env": [
  "PATH=/opt/gpukeeper/bin:/usr/sbin:/usr/bin:/sbin:/bin", "JAVA_HOME=/opt/jdk",
  "GPUKEEPER_JAVA_OPTS=-XX:ErrorFile=/var/lib/gpukeeper/crash.log",
  "NVIDIA_VISIBLE_DEVICES=all", "NVIDIA_DRIVER_CAPABILITIES=utility"]}
END
cat >manifest.json <<END
[{"Config": "pause.json", "RepoTags": ["registry.k8s.io/pause:3.10"], "Layers": ["base.tar", "top.tar"]},
 {"Config": "gpukeeper.json", "RepoTags": ["$image"], "Layers": ["base.tar", "top.tar"]}]
END
tar -cf images ./*.json ./*.tar
ctr --connect-timeout 100s --namespace k8s.io images import images

marker=(/var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots/*/fs/base)
mount --bind -o ro "$root" "${marker[0]%/base}"
