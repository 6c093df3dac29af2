#!/usr/bin/env bash
# Takes a map that is already prepared: a folder in S3, or the one in the image that the builder started from.
set -euo pipefail

if [[ -n $MAP_URL && -d /opt/osrm ]]; then
  echo "map_from_ami keeps the earlier image's map, and map_url asks for another. Set one of them." >&2
  exit 1
fi
[[ -z $MAP_URL ]] || bash "$UPLOAD/packer/copy-from-s3.sh" --recursive "$MAP_URL" /opt/osrm

cd /opt/osrm
sha256sum --check --quiet SHA256SUMS
if [[ $(<prepared-by) != "$OSRM_IMAGE" ]]; then
  echo "The map was prepared by $(<prepared-by) and may not open in $OSRM_IMAGE. Build from an extract instead." >&2
  exit 1
fi
