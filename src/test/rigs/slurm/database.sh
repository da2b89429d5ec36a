#!/bin/bash
# Starts MariaDB and slurmdbd inside a sandbox, whose network nobody else can reach.
set -euo pipefail
mkdir -p /var/lib/mysql /run/mysqld
setsid -f mariadbd --no-defaults --user=root --datadir=/var/lib/mysql --bind-address=127.0.0.1 \
    --skip-grant-tables --innodb-snapshot-isolation=OFF \
    --innodb-buffer-pool-size=32M --innodb-log-file-size=8M \
    </dev/null >/var/log/slurm/mariadb.log 2>&1
until mariadb --no-defaults --execute 'select 1' >/dev/null 2>&1; do sleep 0.2; done
slurmdbd
until sacctmgr --noheader list cluster >/dev/null 2>&1; do sleep 0.2; done
