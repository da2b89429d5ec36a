#!/bin/bash
# Usage: host-packages.sh PROGRAM=PACKAGE...
# Installs the Debian package of each program that this machine lacks.
set -euo pipefail

# apt waits for another installation, but not for another update.
exec 9>/run/lock/gpukeeper-apt
flock 9

missing=()
for pair in "$@"; do
    command -v "${pair%=*}" >/dev/null || missing+=("${pair#*=}")
done
[ ${#missing[@]} -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "These packages are missing, and there is no apt-get. Install them: ${missing[*]}" >&2
    exit 1
fi
apt-get -qq update || true # an unrelated source may fail
DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
    install -y --no-install-recommends "${missing[@]}" 9>&-
