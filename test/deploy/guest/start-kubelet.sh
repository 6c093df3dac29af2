#!/usr/bin/env bash
# Runs in the guest, and makes it a Kubernetes node. Usage: start-kubelet.sh API_SERVER PORT
# /etc/kubernetes holds the cluster's kubeconfig, key and certificate.
set -euo pipefail
server=$1 port=$2
cd /etc/kubernetes

# Docker's firewall would drop the pods' packets.
systemctl stop docker.socket docker.service
iptables --policy FORWARD ACCEPT

cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "docker.io/library/pause:latest"
  cni.bin_dir = "/kit/cni"
END
mkdir -p /etc/cni/net.d
cat >/etc/cni/net.d/pods.conf <<END
{ "cniVersion": "1.0.0", "name": "pods", "type": "bridge", "isDefaultGateway": true, "ipMasq": true,
  "ipam": { "type": "host-local", "subnet": "10.88.0.0/24" } }
END
systemctl restart containerd

# pod.yaml asks for most of four cores, and the guest has one. The kubelet counts these folders.
mount -t tmpfs none /sys/devices/system
for core in 0 1 2 3; do
  mkdir -p /sys/devices/system/cpu/cpu$core/topology
  echo $core >/sys/devices/system/cpu/cpu$core/topology/core_id
  echo 0 >/sys/devices/system/cpu/cpu$core/topology/physical_package_id
done
echo 0-3 >/sys/devices/system/cpu/online

cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
port: $port
authentication: { anonymous: { enabled: false }, webhook: { enabled: false }, x509: { clientCAFile: $PWD/cert.pem } }
authorization: { mode: AlwaysAllow }
tlsCertFile: $PWD/cert.pem
tlsPrivateKeyFile: $PWD/key.pem
runtimeRequestTimeout: 15m
# About what EKS keeps for the system on a node of 4 cores and 16 GB.
kubeReserved: { cpu: 80m, memory: 1Gi, ephemeral-storage: 1Gi }
END
sed -i "s#https://[0-9.:]*#$server#" kubeconfig
# The node's name is the address at which the API server finds the forwarded port.
systemd-run --quiet --unit kubelet --property Restart=always --setenv GOGC=400 /kit/bin/kubelet \
  --config "$PWD/kubelet.yaml" --kubeconfig "$PWD/kubeconfig" --root-dir /kit/kubelet \
  --hostname-override 127.0.0.1 --node-ip 10.0.2.15 --housekeeping-interval 1m
