#!/bin/bash
# Starts a pool inside a sandbox. Standard input is the test's own configuration.
set -euo pipefail
rm -f /etc/condor/config.d/*
cp /rig/condor/10-pool.conf /etc/condor/config.d/
cat >/etc/condor/config.d/20-test.conf
install -d -o condor -g condor /var/log/condor /var/spool/condor /var/lib/condor/execute \
    /run/condor /run/lock/condor
condor_config_val LOG >/dev/null # fails at once, with the line, on a malformed file
setsid -f condor_master -f </dev/null >/var/log/condor/console 2>&1
