#!/usr/bin/env bash
# Takes a map that is already prepared: a folder in S3, or the one in the image that the builder started from.
set -euo pipefail

if [[ -n $MAP_URL && -d /opt/osrm ]]; then
  echo "map_from_ami keeps the earlier image's map, and map_url asks for another. Set one of them." >&2
  exit 1
fi
[[ -z $MAP_URL ]] || bash "$UPLOAD/packer/copy-from-s3.sh" --recursive "$MAP_URL" /opt/osrm

cd /opt/osrm
# The order gives each map its port, so another order would route a vehicle on another's map.
if [[ -f profiles || $PROFILES == *,* ]]; then
  held=$(cat profiles 2>/dev/null || echo "one vehicle")
  if [[ $held != "$PROFILES" ]]; then
    echo "The prepared maps are for $held, but profile is $PROFILES. Repeat their profile, or build from an extract." >&2
    exit 1
  fi
fi

IFS=, read -ra vehicles <<<"$PROFILES"
for folder in . "${vehicles[@]:1}"; do
  env --chdir "$folder" sha256sum --check --quiet SHA256SUMS
  if [[ $(<"$folder/prepared-by") != "$OSRM_IMAGE" ]]; then
    echo "The map was prepared by $(<"$folder/prepared-by") and may not open in $OSRM_IMAGE. Build from an extract instead." >&2
    exit 1
  fi
done
