# What "kubeneeds cluster --nodes -n kubeneeds" needs beside cluster-role.yaml.
# Whoever holds it can run pods with access to the nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kubeneeds-fleet, namespace: kubeneeds}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [create, get, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
