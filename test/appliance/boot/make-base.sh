#!/usr/bin/env bash
# Installs qemu, and writes .tools/guest unless it is there: a Debian guest that stands in for Canonical's AMI.
# It already holds the packages that the Packer scripts ask for, because the guest has no way out.
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/../../../scripts/setup.sh"

for need in qemu-system-x86_64:qemu-system-x86 qemu-img:qemu-utils mmdebstrap mkfs.ext4:e2fsprogs socat ssh:openssh-client; do
  from_apt "${need%:*}" "${need#*:}" || missing "${need#*:}"
done
target=.tools/guest
[[ ! -f $target/base.img ]] || exit 0

# mmdebstrap mounts /proc in the tree that it builds, so that tree stays away from tools that walk the checkout.
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
root=$work/root
folder=$work/guest
packages=(linux-image-cloud-amd64 systemd-sysv udev dbus openssh-server sudo ca-certificates
  apparmor docker.io curl polkitd)

mkdir "$folder"
mmdebstrap --variant=apt --include="${packages[*]}" bookworm "$root"

ssh-keygen -q -t ed25519 -N "" -C boot-test -f "$folder/key"
chroot "$root" useradd --create-home --shell /bin/bash ubuntu
install -D -m 644 "$folder/key.pub" "$root/home/ubuntu/.ssh/authorized_keys"
echo "ubuntu ALL=(ALL) NOPASSWD:ALL" >"$root/etc/sudoers.d/ubuntu"
echo guest >"$root/etc/hostname"
echo "127.0.0.1 localhost guest" >"$root/etc/hosts"
: >"$root/etc/resolv.conf"
printf '[Match]\nName=e*\n[Network]\nAddress=10.0.2.15/24\nLinkLocalAddressing=no\n' >"$root/etc/systemd/network/guest.network"
chroot "$root" systemctl enable systemd-networkd

cp "$root"/boot/vmlinuz-* "$folder/vmlinuz"
cp "$root"/boot/initrd.img-* "$folder/initrd.img"
mkfs.ext4 -q -d "$root" "$folder/base.img" 12G
mkdir -p .tools
rm -rf "$target" "$target.partial"
mv "$folder" "$target.partial"
mv "$target.partial" "$target"
