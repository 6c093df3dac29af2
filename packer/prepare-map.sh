#!/usr/bin/env bash
# Downloads the extract, prepares it inside OSRM's container, and leaves the map in /opt/osrm.
# Each vehicle after the first has a folder there, as in the container image's prepare-map.
set -euo pipefail

if [[ -z $MAP_URL || -z $MAP_CHECKSUM ]]; then
  echo "The image needs a map. Set map_url and map_checksum, or map_from_ami." >&2
  exit 1
fi

# In memory, because a snapshot also holds the blocks of deleted files.
work=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$work"' EXIT
name=$(basename "${MAP_URL%%\?*}")
extract=extract.osm.pbf
[[ $name != *.osm ]] || extract=extract.osm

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

flags=(--data-version "$MAP_VERSION")
[[ $EXCLUDABLE == true ]] || flags+=(--no-excludable)

IFS=, read -ra vehicles <<<"$PROFILES"
for at in "${!vehicles[@]}"; do
  profile=${vehicles[at]} folder=/opt/osrm
  ((at == 0)) || folder+=/$profile
  if [[ $profile == *.lua ]]; then
    cp "$UPLOAD"/*.lua "$work"
    profile=/data/$profile
  fi
  docker run --rm --network none --env OSRM_IMAGE --volume "$work:/data" \
    --volume "$UPLOAD/osrm-distance:/usr/local/bin/osrm-distance:ro" \
    "$OSRM_IMAGE" osrm-distance prepare-map "/data/$extract" /data/map --set "osrm.profile=$profile" "${flags[@]}"

  # The maps to come are taken to be as large as this one, so that a small volume is refused after the first.
  read -r size _ < <(du --summarize --block-size 1MB "$work/map")
  needed=$((size * (${#vehicles[@]} - at) + 5000)) free=$(($(df --block-size 1MB --output=avail /opt | tail -n 1)))
  if ((needed > free)); then
    echo "The job and the maps for $PROFILES need about $needed MB more, and the volume has $free MB free. Raise volume_gb." >&2
    exit 1
  fi
  install -D --mode 644 --target-directory "$folder" "$work"/map/*
  rm -r "$work/map"
done
[[ $PROFILES != *,* ]] || echo "$PROFILES" >/opt/osrm/profiles
du --separate-dirs --human-readable /opt/osrm
