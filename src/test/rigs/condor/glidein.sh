#!/bin/bash
# Usage: glidein.sh FOLDER RUN_FLAG...
# A batch job that brings its own HTCondor and gpukeeper, all as its own user. So that a test can
# submit to it, it is a whole pool. It ends when FOLDER/stop appears.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin JAVA_HOME=/opt/jdk CONDOR_CONFIG=$1/condor_config
mkdir -p "$1"/{log,spool,execute,lock}
cp -r /opt/gpukeeper "$1"
cat /rig/condor/10-pool.conf - >"$CONDOR_CONFIG" <<END
RELEASE_DIR = /usr
LIBEXEC = $(CONDOR_CONFIG=/etc/condor/condor_config condor_config_val LIBEXEC)
LOCAL_DIR = $1
LOCK = $1/lock
RUN = $1/lock
LOCAL_CONFIG_DIR =
COLLECTOR_HOST = 127.0.0.1:9700
USE_SHARED_PORT = false
ALLOW_DAEMON = *
USE_PROCESS_GROUPS = false
use feature : GPUs
GPU_DISCOVERY_EXTRA = -extra -simulate:4,2
END
"$1/gpukeeper/bin/gpukeeper" setup htcondor --run-dir "$1/run" >>"$CONDOR_CONFIG"
"$1/gpukeeper/bin/gpukeeper" run --run-dir "$1/run" --state-dir "$1/state" "${@:2}" \
    >"$1/log/gpukeeper" 2>&1 &
env -u CONDOR_INHERIT -u CONDOR_PRIVATE_INHERIT condor_master -f &
until [ -e "$1/stop" ]; do sleep 0.2; done
