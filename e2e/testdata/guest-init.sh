#!/bin/bash
# PID 1 of the guest. It runs each script that arrives on port 22, ended by a NUL,
# and answers with the script's output and then a line that holds its status.
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin:/busybox
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
hostname lab-node
modprobe -a virtio_pci virtio_net
ip link set lo up
ip addr add 10.0.2.15/24 dev eth0 # and no default route
ip link set eth0 up
ip link add lab0 type bridge
ip addr add 10.200.0.1/24 dev lab0
ip link set lab0 up
ip route add 10.96.0.0/24 dev lab0
echo 1 >/proc/sys/net/ipv4/ip_forward

cat >/serve <<'END'
IFS= read -r -d '' script
bash -euo pipefail -c "$script" </dev/null 2>&1
printf '\n%s' $?
END
cd /lab
socat TCP-LISTEN:22,fork,reuseaddr 'EXEC:bash /serve,nofork' &
until [[ $(</proc/net/tcp) == *:0016* ]]; do sleep 0.1; done
echo guest is up
wait
