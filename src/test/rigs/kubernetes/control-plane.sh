#!/bin/bash
# Usage: control-plane.sh [device-taints]
# Makes the keys and accounts, and starts etcd and kube-apiserver, in a sandbox with its own network.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p /etc/kubernetes /root/.kube
cd /etc/kubernetes
[ "${1:-}" != device-taints ] || touch device-taints

# The node, and the "kubernetes" Service, which needs no proxy when the server has its address.
ip address add 192.0.2.1/32 dev lo
ip address add 203.0.113.1/32 dev lo

openssl ecparam -name prime256v1 -genkey -noout -out key.pem
openssl req -x509 -key key.pem -subj /CN=test -out cert.pem \
    -addext subjectAltName=IP:127.0.0.1,IP:192.0.2.1,IP:203.0.113.1
cat >tokens.csv <<END
test,admin,admin,system:masters
kubelet,system:node:node1,node1,system:nodes
END
cat >audit.yaml <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, userGroups: ["system:masters", "system:nodes"]}
  - {level: Metadata}
END

kubeconfig() {
    install -m 600 /dev/stdin "$2" <<END
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters:
  - name: test
    cluster: {server: "https://127.0.0.1", certificate-authority: $PWD/cert.pem}
users: [{name: test, user: {token: $1}}]
END
}
kubeconfig test /root/.kube/config
kubeconfig kubelet kubelet.conf

"$here/service.sh" start etcd kube-apiserver
