#!/bin/bash
# Usage: start.sh GPUS
# Starts a cluster inside a sandbox, once the test has put its files in /etc/slurm.
set -euo pipefail
gpus=$1
ip addr add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, Slurm's address look-ups fail
for ((minor = 0; minor < gpus; minor++)); do
    mknod -m 666 "/dev/nvidia$minor" c 60 "$minor" # no driver owns major 60
done

mkdir -p /var/lib/slurm/{state,spool} /var/log/slurm /run/munge
mungekey --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file /var/log/slurm/munged.log \
    --seed-file /run/munge/seed
[ ! -e /etc/slurm/slurmdbd.conf ] || /rig/slurm/database.sh
slurmctld
slurmd
