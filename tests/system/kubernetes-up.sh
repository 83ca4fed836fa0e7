#!/usr/bin/env bash
# Runs a script with a kubectl that reaches a throw-away Kubernetes API server. It has no kubelet
# and no controller. Its state and logs stay in the current directory.
#
#   kubernetes-up.sh SCRIPT
#
# Needs root and .ci/programs.sh. All runs in a network namespace of its own, with only `lo`.
set -euo pipefail
if [ -z "${KUBERNETES_UP_INSIDE:-}" ]; then
    KUBERNETES_UP_INSIDE=1 exec unshare --net bash "$0" "$@"
fi
programs=$(dirname "$0")/../../target/kubernetes/bin
[ -x "$programs/kube-apiserver" ] || { echo "no API server: run .ci/programs.sh" >&2; exit 1; }
export PATH=$programs:$PATH KUBECONFIG=$PWD/kubeconfig KUBECACHEDIR=$PWD/kubecache
ip link set lo up

token=$(cat /proc/sys/kernel/random/uuid)
echo "$token,admin,admin,system:masters" > tokens.csv
openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
cat > "$KUBECONFIG" <<CONF
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: certificates/apiserver.crt}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
current-context: test
CONF

# Their state is thrown away, so neither needs the time to shut down in order.
trap 'jobs -p | xargs -r kill -KILL; wait 2> /dev/null' EXIT
etcd --data-dir etcd --listen-peer-urls http://127.0.0.1:2380 \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    > etcd.log 2>&1 &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certificates \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --token-auth-file tokens.csv --authorization-mode RBAC --allow-privileged \
    --service-cluster-ip-range 10.0.0.0/24 \
    --service-account-issuer test --service-account-key-file accounts.key \
    --service-account-signing-key-file accounts.key > apiserver.log 2>&1 &
until kubectl get --raw /readyz > ready.log 2>&1; do
    [ "$SECONDS" -lt 120 ] || { tail ready.log etcd.log apiserver.log >&2; exit 1; }
    sleep 0.5
done
timeout 240 bash -euo pipefail -c "$1"
