# Checks each node from a pod, and taints one that is not as declared. docs/health.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: topoc
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: health-check, namespace: topoc}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: topoc-health-check}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: topoc-health-check}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: topoc-health-check}
subjects:
  - {kind: ServiceAccount, name: health-check, namespace: topoc}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: health-check, namespace: topoc}
spec:
  selector:
    matchLabels: {app: topoc-health-check}
  template:
    metadata:
      labels: {app: topoc-health-check}
    spec:
      serviceAccountName: health-check
      # `topoc build --emit kueue` gives this label to each declared node.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: topoc/system, operator: Exists}]
      # For the node's own name and network interfaces.
      hostNetwork: true
      tolerations: [{operator: Exists}]
      volumes:
        - {name: declaration, configMap: {name: declaration}}
      containers:
        - name: verify
          # Your own, with topoc, libhwloc and kubectl.
          image: topoc-health-check
          # It sees every GPU, and requests none.
          securityContext: {privileged: true}
          volumeMounts:
            - {name: declaration, mountPath: /etc/topoc}
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: DECLARATION, value: /etc/topoc/cluster.kdl}
            # With these, NVIDIA's container runtime puts NVML into the pod.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          command: [sh, -c]
          args:
            - |
              while :; do
                reason=$(topoc verify "$DECLARATION" --no-placement --reason)
                # A declaration that does not compile, or states nothing, taints no node.
                case $reason in
                  '' | *verify::unseen*) ;;
                  *) kubectl annotate node "$NODE" --overwrite topoc/reason="$reason"
                     kubectl taint node "$NODE" --overwrite topoc/unhealthy:NoSchedule ;;
                esac
                sleep 300
              done
