#!/bin/bash
# Starts Prometheus on a free loopback port inside a sandbox. Standard input is its configuration.
set -euo pipefail
cat >/etc/prometheus/prometheus.yml
promtool check config /etc/prometheus/prometheus.yml
setsid -f prometheus --config.file=/etc/prometheus/prometheus.yml \
    --storage.tsdb.path=/var/lib/prometheus/test --web.listen-address=127.0.0.1:0 \
    --scrape.discovery-reload-interval=100ms </dev/null >/var/log/prometheus.log 2>&1
