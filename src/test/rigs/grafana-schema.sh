#!/bin/bash
# Prints the path of a cached folder with Grafana's schema and TypeScript, and fetches them if needed.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source-path=SCRIPTDIR
. "$here/cache.sh"

schema=12.4.11 sdk=0.0.21 typescript=5.9.3

"$here/host-packages.sh" node=nodejs npm=npm >&2

fetch() {
    mkdir "$1"
    npm install --prefix "$1" --no-package-lock --no-audit --no-fund --ignore-scripts \
        "@grafana/schema@$schema" "@grafana/grafana-foundation-sdk@$sdk" "typescript@$typescript"
}

cached "grafana-$schema-sdk-$sdk-typescript-$typescript" fetch
