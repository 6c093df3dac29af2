#!/usr/bin/env bash
# The executable, its user, its settings and its units.
set -euo pipefail

install "$UPLOAD/osrm-distance" /usr/local/bin
install -D --mode 644 --target-directory /etc/osrm-distance "$UPLOAD"/config/*
printf '%s\n' "OSRM_IMAGE=$OSRM_IMAGE" "OSRM_DISTANCE_OSRM_PROBE=$PROBE" >/etc/osrm-distance/image.env
# The job refuses a map for another vehicle than its own. Its default accepts a car's and a custom one.
first=${PROFILES%%,*}
[[ $first == car || $first == *.lua ]] || echo "OSRM_DISTANCE_OSRM_PROFILE=$first" >>/etc/osrm-distance/image.env
if [[ $PROFILES == *,* ]]; then
  # Every boot reads all maps into the cache. The job and the system take 2 GB beside them.
  memory=$(du --summarize --bytes /opt/osrm | awk '{ printf "%.1f", $1 / 1e9 + 2 }')
  echo "An instance of this image needs $memory GB of memory. Choose Terraform's instance_type for that."
  printf '%s\n' "PROFILES=$PROFILES" "OSRM_DISTANCE_OSRM_SERVED_PROFILES=[$PROFILES]" \
    "OSRM_DISTANCE_RUN_MIN_MEMORY_GB=$memory" >>/etc/osrm-distance/image.env
fi
bash "$UPLOAD/packer/install-units.sh" "$UPLOAD/systemd"

systemd-sysusers osrm-distance.conf
systemd-tmpfiles --create osrm-distance.conf
systemctl daemon-reload
systemctl enable osrm-distance-boot.service osrm-distance-busy.{path,service} osrm-inspect.socket
