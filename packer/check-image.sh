#!/usr/bin/env bash
# Fails the build unless each container, started by its own unit, routes the probe for the sandboxed job.
set -euo pipefail

flags=()
if [[ $PROFILES == *,* ]]; then
  # The builder may be smaller than the instance: one route reads little of a map.
  flags=(--set run.min_memory_gb=0 --set input.vehicle=vehicle)
  IFS=, read -ra vehicles <<<"$PROFILES"
  for at in "${!vehicles[@]}"; do flags+=(--set "osrm.vehicles.map-$((at + 1))={ profile: ${vehicles[at]} }"); done
fi

systemctl restart osrm-inspect.socket osrm-server.service
if ! osrm-distance-job doctor --wait --skip-stores "${flags[@]}"; then
  journalctl --no-pager --lines 50 --unit docker.service
  exit 1
fi
systemctl stop osrm-server.service
