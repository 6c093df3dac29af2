#!/usr/bin/env bash
# Fails the build unless the container, started by its own unit, routes the probe for the sandboxed job.
set -euo pipefail

systemctl restart osrm-inspect.socket osrm-server.service
if ! osrm-distance-job doctor --wait --skip-stores; then
  journalctl --no-pager --lines 50 CONTAINER_NAME=osrm_server
  exit 1
fi
systemctl stop osrm-server.service
