#!/usr/bin/env bash
# Writes FILE, the guest's second disk: the kubelet, Docker's plugins, and stand-ins for the Dockerfile's two base images.
# Usage: make-kit.sh FILE CLUSTER NODE OSRM, of which the last three are the folders where those are installed.
set -euo pipefail
file=$1 cluster=$2 node=$3 osrm=$4
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
kit=$work/kit

mkdir -p "$kit"/{bin,cni}
cp "$cluster"/bin/{kubelet,docker-buildx,docker-compose} "$kit/bin"
cp "$cluster"/lib/cni/{bridge,host-local,loopback} "$kit/cni"

slim_debian() {
  mmdebstrap --dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*' "$@"
}

# Node's image is Debian 12 with Node in /usr/local.
slim_debian --variant=essential bookworm "$work/node"
mkdir -p "$work"/node/usr/local/{bin,lib}
cp -a "$node"/bin/{node,npm} "$work/node/usr/local/bin"
cp -a "$node"/lib/{node_modules,*.so*} "$work/node/usr/local/lib"
sed -i '1c #!/usr/bin/env node' "$work/node/usr/local/lib/node_modules/npm/bin/npm-cli.js"

# OSRM's image is Debian 13 with the programs in /usr/local/bin and the profiles in /opt.
# The stand-in also has what the AWS CLI depends on, since installing Python under emulation takes very long.
# shellcheck disable=SC2016 # mmdebstrap expands $1.
slim_debian --variant=apt --include=awscli --customize-hook='chroot "$1" dpkg --purge awscli' trixie "$work/osrm"
cp "$osrm"/bin/osrm-{extract,partition,customize,routed} "$work/osrm/usr/local/bin"
cp -rL "$osrm"/share/profiles/* "$work/osrm/opt"
# The guest reaches Debian's packages only at this address, through test/deploy/guest/packages.ts.
rm -f "$work"/osrm/etc/apt/sources.list.d/*
echo "deb http://10.0.2.100/debian trixie main" >"$work/osrm/etc/apt/sources.list"
echo 'Acquire::Languages "none";' >"$work/osrm/etc/apt/apt.conf.d/no-languages"

for image in node osrm; do tar -C "$work/$image" -cf "$kit/$image.tar" .; done
# The file is sparse. The kubelet keeps its pods here, and each asks for 30 GiB.
mkfs.ext4 -q -T largefile -O ^has_journal -d "$kit" "$file.partial" 48G
mv "$file.partial" "$file"
