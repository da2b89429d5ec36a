#!/bin/bash
# Usage: sandbox-exec.sh USER [NAME=VALUE...] PROGRAM [ARGUMENT...]
# Runs a program in a sandbox. Only a child can join a pid namespace, and nsenter passes no signal
# to its child. So this script stays behind as the parent: it passes on TERM, INT and HUP, takes
# the program with it when it is killed, and exits with the program's status.
user=$1
shift
export PATH=/opt/gpukeeper/bin:/opt/jdk/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
export JAVA_HOME=/opt/jdk LANG=C.UTF-8 USER=$user LOGNAME=$user
if ! account=$(getent passwd "$user"); then
    echo "the sandbox has no user $user" >&2
    exit 125
fi
IFS=: read -r _ _ uid gid _ HOME _ <<<"$account"
export HOME
cd "$HOME" 2>/dev/null || cd /
umask 022

setpriv --reuid "$uid" --regid "$gid" --init-groups --pdeathsig KILL \
    env --default-signal "$@" <&0 &
program=$!
exec 2>/dev/null # bash would report the program's death in the program's output
for signal in TERM INT HUP; do
    # shellcheck disable=SC2064 # expanded now on purpose
    trap "interrupted=yes; kill -$signal $program" "$signal"
done
while :; do
    interrupted=
    wait "$program"
    status=$?
    [ -n "$interrupted" ] || exit "$status"
done
