#!/usr/bin/env bash
# An upgrade at boot can restart or break Docker under the job. The machine changes by a new image only.
set -euo pipefail

if command -v cloud-init >/dev/null; then
  # 2 means done, with warnings.
  cloud-init status --wait || [[ $? == 2 ]]
fi

systemctl mask --now apt-daily.timer apt-daily-upgrade.timer unattended-upgrades.service
printf 'APT::Periodic::%s "0";\n' Update-Package-Lists Unattended-Upgrade >/etc/apt/apt.conf.d/99no-upgrades

if command -v snap >/dev/null; then
  snap wait system seed.loaded
  snap refresh --hold
fi
