#!/usr/bin/env bash
# Installs what the linter and the end-to-end tests need. Each step is skipped
# when it is already done.
#
#   install.sh lint   golangci-lint
#   install.sh e2e    Debian packages, Debian roots and Kubernetes (needs root,
#                     Debian 12 on amd64, and micromamba)
#   install.sh dir    print where it all goes; KUBENEEDS_CACHE sets that
set -euo pipefail
CACHE=${KUBENEEDS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kubeneeds}
LINT_VERSION=2.12.2
PACKAGES=(
  gcc libc6-dev musl-tools patchelf libcap2-bin xz-utils mmdebstrap qemu-user-static
  docker-registry skopeo podman crun buildah busybox-static kmod
  etcd-server containerd runc containernetworking-plugins iproute2 iptables nftables ipset conntrack
  strace socat openssl curl procps rpm db-util python3 systemd zip chromium prometheus qemu-system-x86 cpio
)
KUBERNETES_VERSIONS=(1.25.3 1.29.4 1.31.4 1.32.3 1.34.3)

conda() { # DIR PACKAGE...
  [[ -e $1/.installed ]] && return
  rm -rf "$1"
  micromamba create -q -y -p "$1" -c conda-forge "${@:2}"
  touch "$1/.installed"
}

packages() (
  [[ $(dpkg-query -Wf '${db:Status-Status}\n' "${PACKAGES[@]}" 2>/dev/null | grep -cx installed) == "${#PACKAGES[@]}" ]] && exit
  if [[ ! -e /usr/sbin/policy-rc.d ]]; then # keep the packages from starting their daemons
    trap 'rm /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
  fi
  apt-get -q update
  DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=300 install --no-install-recommends "${PACKAGES[@]}"
)

root() { # NAME SUITE MMDEBSTRAP_FLAG...
  local dir=$CACHE/roots/$1
  [[ -d $dir && $(cat "$dir.recipe" 2>/dev/null) == "$*" ]] && return
  rm -rf --one-file-system "$dir"
  mkdir -p "$CACHE/roots"
  unshare --mount mmdebstrap --quiet --skip=output/dev "${@:3}" "$2" "$dir"
  # Without its maintainer scripts, a merged-/usr release lacks these links.
  for link in bin sbin lib lib64; do [[ -e $dir/$link || ! -e $dir/usr/$link ]] || ln -s "usr/$link" "$dir/$link"; done
  echo "$*" >"$dir.recipe"
}

case ${1:-} in
  dir) echo "$CACHE" ;;
  lint)
    if command -v micromamba >/dev/null; then
      conda "$CACHE/lint-$LINT_VERSION" "golangci-lint=$LINT_VERSION"
    else
      GOBIN=$CACHE/lint-$LINT_VERSION/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$LINT_VERSION"
    fi
    ln -sfn "lint-$LINT_VERSION" "$CACHE/linter"
    ;;
  e2e)
    packages
    root full bookworm --variant=minbase --include=kmod,iptables,nftables,ipset,conntrack,iproute2,xfsprogs,e2fsprogs,nfs-common,python3
    root kernel bookworm --variant=extract --include=linux-image-cloud-amd64
    root docker bookworm --variant=extract --include=docker.io # installed, it would displace another Docker
    root trixie trixie --variant=extract --include=kmod
    root riscv64 trixie --variant=extract --include=kmod,libc-bin --arch=riscv64
    for arch in arm64 armhf ppc64el s390x; do
      root "$arch" bookworm --variant=extract --include=kmod,libc-bin --arch="$arch"
    done
    if [[ ${2:-} == bench ]]; then # the tools that people use today
      PACKAGES=(pax-utils python3-pyelftools time) && packages
      [[ -x $CACHE/bench/crane ]] || GOBIN=$CACHE/bench go install github.com/google/go-containerregistry/cmd/crane@v0.22.1
    fi
    conda "$CACHE/actionlint" actionlint
    for version in "${KUBERNETES_VERSIONS[@]}"; do
      conda "$CACHE/k8s/$version" kubernetes-{server,node,client}="$version"
    done
    ;;
  *)
    sed -n '2,8s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
