#!/usr/bin/env bash
# Downloads the extract, prepares it for MLD, and leaves what osrm-routed reads in /opt/osrm.
set -euo pipefail

if [[ -z $MAP_URL || -z $MAP_CHECKSUM ]]; then
  echo "The image needs a map. Set map_url and map_checksum, or map_from_ami." >&2
  exit 1
fi

# In memory, because a snapshot also holds the blocks of deleted files.
work=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$work"' EXIT
name=$(basename "${MAP_URL%%\?*}")
extract=map.osm.pbf
[[ $name != *.osm ]] || extract=map.osm

if [[ $MAP_URL == s3://* ]]; then
  bash "$UPLOAD/packer/copy-from-s3.sh" "$MAP_URL" "$work/$extract"
else
  curl --fail --silent --show-error --location --retry 5 --output "$work/$extract" "$MAP_URL"
fi

read -r checksum _ < <("${MAP_CHECKSUM%%:*}sum" "$work/$extract")
if [[ $checksum != "${MAP_CHECKSUM#*:}" ]]; then
  echo "$name has the checksum $checksum, not $MAP_CHECKSUM. Check map_url and map_checksum." >&2
  exit 1
fi

osrm() { docker run --rm --network none --volume "$work:/data" "$OSRM_IMAGE" "$@"; }
osrm osrm-extract --profile /opt/car.lua --data_version "${MAP_VERSION:-${name%.osm*}-${checksum:0:12}}" "/data/$extract"
osrm osrm-partition /data/map.osrm
osrm osrm-customize /data/map.osrm

# Only the steps above read these.
rm -f "$work"/map.osrm.{cnbg,cnbg_to_ebg,ebg,enw,restrictions,turn_penalties_index}
install -D --mode 644 --target-directory /opt/osrm "$work"/map.osrm.*
cd /opt/osrm
echo "$OSRM_IMAGE" >prepared-by
sha256sum map.osrm.* prepared-by >SHA256SUMS
du --summarize --human-readable "$PWD"
