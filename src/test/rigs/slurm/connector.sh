#!/bin/bash
# Prints the path of a cached folder with a MariaDB client library, and fetches it if needed.
# Debian's refuses every result that slurmdbd asks for: its limit on columns comes out as 0.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$(realpath "$0")")/../cache.sh"

fetch() {
    command -v micromamba >/dev/null ||
        die "MariaDB's client library comes from conda-forge. Install micromamba and put it on PATH."
    micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge \
        --prefix "$1/package" "mariadb-connector-c=3.4"
    cp -L "$(find "$1/package" -name libmariadb.so.3 -print -quit)" "$1/"
    rm -r "$1/package"
}

cached mariadb-connector-3.4 fetch
