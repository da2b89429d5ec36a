#!/bin/bash
# Sourced by the scripts that fill the system tests' cache.

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# cached NAME BUILD: prints the path of a cache folder, once "BUILD FOLDER" has filled it.
# A finished folder never changes, so any number of test runs can use it at once.
cached() {
    local cache=${XDG_CACHE_HOME:-$HOME/.cache}/gpukeeper
    mkdir -p "$cache"
    local folder
    folder=$(realpath "$cache")/$1
    # The build's children inherit the lock, so a killed build holds it until they are gone too.
    exec 9>"$folder.lock"
    flock 9
    if [ ! -e "$folder.ready" ] || [ ! -d "$folder" ]; then
        rm -rf --one-file-system "$folder.ready" "$folder"
        "$2" "$folder" >&2
        sync --file-system "$folder"
        touch "$folder.ready"
    fi
    exec 9>&-
    echo "$folder"
}
