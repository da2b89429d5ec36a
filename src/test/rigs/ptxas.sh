#!/bin/bash
# Usage: ptxas.sh VERSION
# Prints the path of NVIDIA's assembler of that CUDA version, and fetches it if needed.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$(realpath "$0")")/cache.sh"

version=$1

fetch() {
    command -v micromamba >/dev/null ||
        die "ptxas comes from conda-forge. Install micromamba and put it on PATH."
    micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge \
        --prefix "$1/package" "cuda-nvcc-tools=$version"
    cp "$1/package/bin/ptxas" "$1/"
    rm -r "$1/package"
}

folder=$(cached "ptxas-$version" fetch)
echo "$folder/ptxas"
