#!/usr/bin/env bash
# Leaves nothing of the builder in the image.
set -euo pipefail

apt-get clean
rm -rf "$UPLOAD" /var/lib/osrm-distance /var/lib/apt/lists/* /var/log/journal/*
if command -v cloud-init >/dev/null; then
  cloud-init clean --logs --machine-id
fi
sync
