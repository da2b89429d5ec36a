#!/bin/bash
# Starts etcd and kube-apiserver inside a sandbox with a network of its own. There is no kubelet.
set -euo pipefail
mkdir -p /etc/kubernetes /root/.kube
cd /etc/kubernetes
openssl ecparam -name prime256v1 -genkey -noout -out key.pem
openssl req -x509 -key key.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -out cert.pem
echo 'test,admin,admin,system:masters' >tokens.csv
cat >/root/.kube/config <<END
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters:
  - name: test
    cluster: {server: "https://127.0.0.1:6443", certificate-authority: $PWD/cert.pem}
users: [{name: admin, user: {token: test}}]
END
chmod 600 /root/.kube/config

# Only on x86-64 does this etcd start unasked.
[ "$(uname -m)" != aarch64 ] || export ETCD_UNSUPPORTED_ARCH=arm64
setsid -f etcd --data-dir /var/lib/etcd </dev/null >/var/log/etcd.log 2>&1
setsid -f kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
    --tls-cert-file=cert.pem --tls-private-key-file=key.pem --token-auth-file=tokens.csv \
    --service-account-key-file=key.pem --service-account-signing-key-file=key.pem \
    --service-account-issuer=test --service-cluster-ip-range=10.0.0.0/24 \
    --allow-privileged --enable-priority-and-fairness=false --watch-cache=false \
    </dev/null >/var/log/kube-apiserver.log 2>&1
