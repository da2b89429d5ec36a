#!/bin/bash
# Prints the path of a cached folder with Kubernetes, etcd and helm, and fetches them if needed.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$(realpath "$0")")/cache.sh"

kubernetes=1.34 helm=4 etcd=3

fetch() {
    command -v micromamba >/dev/null ||
        die "Helm and Kubernetes come from conda-forge. Install micromamba and put it on PATH."
    micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge \
        --prefix "$1/package" kubernetes-{server,node,client}"=$kubernetes" \
        "kubernetes-helm=$helm" "etcd=$etcd"
    cp -lL "$1"/package/bin/{helm,etcd,kubectl,kubelet,kube-{apiserver,scheduler,controller-manager}} "$1/"
    rm -r "$1/package"
}

cached "kubernetes-cluster-$kubernetes-helm-$helm-etcd-$etcd" fetch
