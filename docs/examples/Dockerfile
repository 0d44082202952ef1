# Builds an image that holds kube-proxy's tools and nothing else. The build
# context holds the kubeneeds binary; TOOLS is a Debian image with the packages
# iptables, nftables, ipset, conntrack and kmod.
ARG TOOLS
FROM ${TOOLS} AS tools
COPY kubeneeds /usr/local/bin/
RUN kubeneeds bundle --for kube-proxy --mode iptables modprobe conntrack --to /out

FROM scratch
COPY --from=tools /out /
RUN --mount=type=bind,source=kubeneeds,target=/kubeneeds ["/kubeneeds", "image", "rootfs:/", "--require", "iptables,modprobe"]
