# Part of a kops cluster spec. Replace TOOLS_URL and TOOLS_SHA256 with the place
# and the checksum of your tools.tar.
spec:
  hooks:
    - name: kubeneeds-tools.service
      before: [kubelet.service]
      manifest: |
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=/usr/bin/curl -fsSL --retry 5 -o /opt/tools.tar TOOLS_URL
        ExecStart=/bin/sh -ec 'echo "TOOLS_SHA256  /opt/tools.tar" | sha256sum -c'
        ExecStart=/bin/sh -ec 'mkdir -p /opt/kubeneeds /opt/bin; tar -C /opt/kubeneeds -xf /opt/tools.tar; ln -sf /opt/kubeneeds/bin/* /opt/bin/'
