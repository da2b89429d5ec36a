#!/bin/bash
# Prints the path of a cached folder with NVIDIA's nvml.h, and fetches it if needed.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$(realpath "$0")")/cache.sh"

version=13.2

fetch() {
    # Debian's header is older than the binding, so it cannot stand in.
    command -v micromamba >/dev/null ||
        die "nvml.h $version comes from conda-forge. Install micromamba and put it on PATH."
    micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge \
        --prefix "$1/package" "cuda-nvml-dev=$version"
    cp "$1"/package/targets/*/include/nvml.h "$1/"
    rm -r "$1/package"
}

cached "nvml-header-$version" fetch
