#!/bin/bash
# crun without cgroups. It mounts the parts of the image that are too big to import, and notes the
# GPUs of each container. As nvidia-runtime it also brings in the driver, or fails without one.
set -euo pipefail

prepare() {
    local config=$1/config.json spec driver='' library
    spec=$(<"$config")
    if [[ $0 == */nvidia-runtime && $spec =~ .*\"NVIDIA_VISIBLE_DEVICES=([^\"]*) ]] &&
        [[ ${BASH_REMATCH[1]:-void} != void ]]; then
        for library in {,/run/nvidia/driver}/usr/lib/*/libnvidia-ml.so.1; do
            [ ! -e "$library" ] || driver=$library
        done
        [ -n "$driver" ] || { echo "nvidia-container-cli: driver not loaded" >&2 && exit 1; }
    fi
    jq -c --arg driver "$driver" --arg state "$(</etc/kubernetes/nvml-state)" '
        def bind($from; $to; $mode): {type: "bind", source: $from, destination: $to, options: ["bind", $mode]};
        ($state | sub("/[^/]*$"; "")) as $standIn
        | .process.env += ["NVML_STAND_IN_STATE=\($state)"]
        | .mounts = [("/opt/gpukeeper", "/opt/jdk") | bind(.; .; "ro")] + .mounts
        | .mounts += [bind($standIn; $standIn; "rw")]
        | .mounts += [$driver | select(. != "") | bind(.; ltrimstr("/run/nvidia/driver"); "ro")]
        # Even a privileged pod must not change the kernel, which it shares with the host.
        | (.mounts[] | select(.type == "sysfs" or .type == "cgroup") | .options) |= . - ["rw"] + ["ro"]
        | .linux.readonlyPaths |= (. + ["/proc/sys", "/proc/sysrq-trigger"] | unique)
        | ., {
            namespace: .annotations["io.kubernetes.cri.sandbox-namespace"],
            pod: .annotations["io.kubernetes.cri.sandbox-name"],
            devices: [.process.env[] | select(test("^(NVIDIA_VISIBLE_DEVICES|DRA_DEVICE_)")) | scan("(?:GPU|MIG)-[-0-9a-f]+")]
        }' <<<"$spec" | {
        read -r spec && read -r note
        printf '%s\n' "$spec" >"$config"
        [[ $note == *'"devices":[]'* ]] || printf '%s\n' "$note" >>/var/log/given.log
    }
}

previous=
for word in "$@"; do
    [ "$previous" != --bundle ] || prepare "$word"
    previous=$word
done
exec /usr/bin/crun --cgroup-manager=disabled "$@"
