apiVersion: v1
kind: Namespace
metadata:
  name: kubeneeds
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
# watch never calls the API server, so this account has no role and no token.
apiVersion: v1
kind: ServiceAccount
metadata: {name: kubeneeds}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kubeneeds}
spec:
  selector:
    # By name alone it would adopt, and delete, the pods of "cluster --nodes".
    matchLabels: {app.kubernetes.io/name: kubeneeds, app.kubernetes.io/component: watch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kubeneeds, app.kubernetes.io/component: watch}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9747"
        container.apparmor.security.beta.kubernetes.io/watch: unconfined
    spec:
      serviceAccountName: kubeneeds
      hostPID: true
      hostNetwork: true
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
        - name: watch
          image: kubeneeds
          # This serves the report, without authentication, on the node's address.
          args: [watch, --root=/host, "--listen=[$(NODE_IP)]:9747", --interval=5m]
          env: [{name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
          ports: [{name: metrics, containerPort: 9747}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, initialDelaySeconds: 30, periodSeconds: 60}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            seLinuxOptions: {type: spc_t}
            capabilities: {drop: [ALL], add: [SYS_PTRACE, DAC_READ_SEARCH, NET_ADMIN, NET_RAW]}
          volumeMounts: [{name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}]
      volumes: [{name: host, hostPath: {path: /}}]
