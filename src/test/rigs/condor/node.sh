#!/bin/bash
# Usage: node.sh NAME
# Starts one more machine of the sandbox's pool, in /NAME. It has no signing key, so only a token
# in /NAME/tokens lets it in. Standard input is its own configuration.
set -euo pipefail
home=/$1
install -d -o condor -g condor "$home"/{log,spool,execute,lock}
install -d "$home/config.d"
install -d -m 700 "$home"/{tokens,keys}
cat /etc/condor/config.d/{10-pool,20-test}.conf - >"$home/config.d/10-node.conf"
cat >"$home/config.d/05-places.conf" <<END
LOCAL_DIR = $home
LOCK = $home/lock
RUN = $home/lock
SEC_TOKEN_SYSTEM_DIRECTORY = $home/tokens
SEC_PASSWORD_DIRECTORY = $home/keys
END
cat >"$home/config.d/20-name.conf" <<END
NETWORK_HOSTNAME = $1.test
USE_SHARED_PORT = false
# Else its daemons take the collector at their own address for one of their family.
SEC_USE_FAMILY_SESSION = false
END
cat >"$home/config" <<END
RELEASE_DIR = /usr
LIBEXEC = $(condor_config_val LIBEXEC)
LOCAL_CONFIG_DIR = $home/config.d
END
CONDOR_CONFIG=$home/config setsid -f condor_master -f </dev/null >"$home/log/console" 2>&1
