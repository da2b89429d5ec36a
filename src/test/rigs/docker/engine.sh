#!/bin/bash
# Stands in for Docker's engine, inside a sandbox. Each container has a shim of root's as its parent,
# pids and mounts of its own, and its volumes. It takes a second to start.
# shellcheck disable=SC1090,SC2154 # the variables are those that `docker create` wrote down
state=/run/docker-stand-in

case $1 in
    start)
        install -d -m 777 "$state"
        mkfifo -m 666 "$state/requests"
        setsid -f "$0" serve <>"$state/requests" >/var/log/docker-engine 2>&1
        ;;
    serve)
        while read -r name; do setsid -f "$0" shim "$name" </dev/null; done
        ;;
    shim)
        exec >"$state/$2/output"
        sleep 1
        unshare --mount --pid --fork --mount-proc "$0" enter "$2"
        echo $? >"$state/$2/status"
        ;;
    enter)
        source "$state/$2/spec"
        for volume in "${volumes[@]}"; do
            IFS=: read -r outside inside _ <<<"$volume"
            mount --mkdir --bind "$outside" "$inside"
        done
        cd "$workdir" || exit
        exec setpriv --reuid "${user%:*}" --regid "${user#*:}" --clear-groups \
            env -i "${variables[@]}" "${command[@]}"
        ;;
esac
