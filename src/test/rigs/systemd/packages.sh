#!/bin/bash
# Usage: packages.sh ROOT WORK
# Builds WORK/dist from a fresh clone of the current folder, with an image based on ROOT.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
root=$1 work=$2
clone="$work/a clone"

git clone --quiet . "$clone"
# So that a change can be tried before it is committed. A new file needs `git add`.
git diff --binary HEAD | git -C "$clone" apply --allow-empty
"$here/base-image.sh" "$root" "$work/base.tar"

cd "$clone"
# A strict umask must not make the packages' files private.
umask 077
mvn -B -q -DskipTests -Dmaven.test.skip -Pdist -Ddist.base="tar://$work/base.tar" package
mv target/dist "$work/dist"
cd "$work"
rm -rf "$clone" base.tar
