#!/bin/bash
# Prints the path of a cached folder with helm, kube-apiserver and etcd, and fetches them if needed.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$(realpath "$0")")/cache.sh"

kubernetes=1.34 helm=4 etcd=3

fetch() {
    command -v micromamba >/dev/null ||
        die "Helm and Kubernetes come from conda-forge. Install micromamba and put it on PATH."
    micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge \
        --prefix "$1/package" "kubernetes-server=$kubernetes" "kubernetes-helm=$helm" "etcd=$etcd"
    cp "$1"/package/bin/{helm,kube-apiserver,etcd} "$1/"
    rm -r "$1/package"
}

cached "kubernetes-$kubernetes-helm-$helm-etcd-$etcd" fetch
