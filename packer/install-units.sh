#!/usr/bin/env bash
# Copies the folder systemd/ to its places: install-units.sh FOLDER [ROOT]
set -euo pipefail
from=$1
root=${2-}
units=$root/etc/systemd/system

# An earlier image's units may since have been renamed.
rm -rf "$units"/osrm-* "$units"/*.wants/osrm-*
install -D --mode 644 --target-directory "$units" "$from"/osrm-*
# The second folder applies to every unit whose name begins that way, transient ones too.
for name in osrm-distance osrm-distance-; do
  install -D --mode 644 --target-directory "$units/$name.service.d" "$from/job.conf"
done
install -D --target-directory "$root/usr/local/bin" "$from"/bin/*
install -D --mode 644 "$from/sysusers.conf" "$root/etc/sysusers.d/osrm-distance.conf"
install -D --mode 644 "$from/tmpfiles.conf" "$root/etc/tmpfiles.d/osrm-distance.conf"
install -D --mode 644 "$from/poweroff.rules" "$root/etc/polkit-1/rules.d/50-osrm-distance.rules"
