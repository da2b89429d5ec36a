#!/bin/bash
# Prints the path of Debian's node_exporter. It is unpacked, since installing it starts a service.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$(realpath "$0")")/cache.sh"

unpack() {
    mkdir "$1"
    cd "$1"
    apt-get -qq download prometheus-node-exporter ||
        die "cannot fetch Debian's prometheus-node-exporter. Run apt-get update, on Debian."
    dpkg-deb --extract ./*.deb .
}

folder=$(cached node-exporter unpack)
echo "$folder/usr/bin/prometheus-node-exporter"
