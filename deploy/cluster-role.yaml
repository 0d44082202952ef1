# All that "kubeneeds cluster" and "kubeneeds gates" need. Bind it to whoever runs them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubeneeds-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes, pods, events]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kube-proxy, kubelet-config]
    verbs: [get]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [kubernetes]
    verbs: [get]
