#!/usr/bin/env bash
# Builds the libzstd incident from this machine's own files, finds it and mends
# it. Needs no root and no network.
set -euo pipefail
kubeneeds=$(realpath "${1:?the kubeneeds binary}")
PATH=$PATH:/usr/sbin:/sbin
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
cd "$dir"
show() { printf '\n$ kubeneeds %s\n' "$*" && "$kubeneeds" "$@"; }

# The incident was modprobe's; where that is absent, another user of libzstd serves.
for program in modprobe dpkg-deb zstd rpm curl ''; do
  [[ $program ]] || { echo "demo: no program here uses libzstd; install kmod" >&2 && exit 2; }
  rm -rf root
  "$kubeneeds" bundle "$program" --to root &>/dev/null && [[ $(find root -name 'libzstd.so*' -print -delete) ]] && break
done
"$kubeneeds" bundle sh --onto rootfs:root --to oci:image >/dev/null
echo "oci:image holds $program, copied without libzstd."

if show image oci:image; then echo "demo: the fault was not found" >&2 && exit 1; fi
show bundle "$program" --onto oci:image --to oci:fixed
show image oci:fixed
