#!/bin/bash
# Usage: base-image.sh ROOT FILE
# Saves the shell and C libraries of a Debian root as an image, in place of one from a registry.
set -euo pipefail
root=$1 file=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

chroot "$root" dpkg-query --listfiles \
    base-files dash coreutils libc6 libc-bin libgcc-s1 libstdc++6 zlib1g \
    libacl1 libattr1 libpcre2-8-0 libselinux1 |
    sed -n 's,^/,,p' | grep -vE '^(\.$|usr/share/)|/gconv/' | sort -u >files
tar --create --file=layer.tar --directory="$root" --no-recursion --files-from=files
read -r digest _ < <(sha256sum layer.tar)
gzip -1 layer.tar
printf '{"architecture":"%s","os":"linux","config":{},"rootfs":{"type":"layers","diff_ids":["%s"]}}' \
    "$(chroot "$root" dpkg --print-architecture)" "sha256:$digest" >config.json
echo '[{"Config":"config.json","Layers":["layer.tar.gz"]}]' >manifest.json
tar --create --file="$file" manifest.json config.json layer.tar.gz
