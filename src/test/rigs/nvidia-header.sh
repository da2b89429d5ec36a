#!/bin/bash
# Usage: nvidia-header.sh nvml|cuda
# Prints the path of a cached folder with that header of NVIDIA's, and fetches it if needed.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$(realpath "$0")")/cache.sh"

version=13.2
name=$1
declare -A packages=([nvml]=cuda-nvml-dev [cuda]=cuda-cudart-dev_linux-64)

fetch() {
    # Debian's header is older than the binding, so it cannot stand in.
    command -v micromamba >/dev/null ||
        die "$name.h $version comes from conda-forge. Install micromamba and put it on PATH."
    micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge \
        --prefix "$1/package" "${packages[$name]}=$version"
    cp "$1"/package/targets/*/include/"$name.h" "$1/"
    rm -r "$1/package"
}

cached "$name-header-$version" fetch
