#!/usr/bin/env bash
# Packs the binaries that "make dist" built in $DIST/OS_ARCH: archives, a deb
# and an rpm for Linux, a krew manifest and checksums. Needs zip, dpkg-deb and
# rpmbuild. DOWNLOAD_URL is where the archives will be; the default is $DIST.
set -euo pipefail
version=${VERSION:?} license=$PWD/LICENSE
cd "${DIST:?}"
url=${DOWNLOAD_URL:-file://$PWD}
summary="Check that Kubernetes node components have what they need"
number=${version#v} number=${number//-/\~}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
go run ../cmd/kubeneeds completion bash >"$stage/bash"
go run ../cmd/kubeneeds completion zsh >"$stage/zsh"
rm -f kubeneeds[-_]* checksums.txt

linux_packages() { # ARCH
  local root=$stage/root machine
  rm -rf "$root"
  install -D "linux_$1/kubeneeds" "$root/usr/bin/kubeneeds"
  ln -s kubeneeds "$root/usr/bin/kubectl-needs"
  ln -s kubeneeds "$root/usr/bin/kubectl_complete-needs"
  install -Dm644 "$license" "$root/usr/share/doc/kubeneeds/copyright"
  install -Dm644 "$stage/bash" "$root/usr/share/bash-completion/completions/kubeneeds"
  install -Dm644 "$stage/zsh" "$root/usr/share/zsh/site-functions/_kubeneeds"
  machine=${1/amd64/x86_64} machine=${machine/arm64/aarch64}
  cat >"$stage/spec" <<END
Name: kubeneeds
Version: $number
Release: 1
Summary: $summary
License: Apache-2.0
AutoReqProv: no
%description
$summary.
%install
cp -a $root/. %{buildroot}
%files
$(cd "$root" && find . ! -type d | cut -c2-)
END
  rpmbuild --quiet -bb --target "$machine" --define "_topdir $stage/rpm" --define '__os_install_post %{nil}' --define '_build_id_links none' "$stage/spec"
  mv "$stage/rpm/RPMS/$machine"/*.rpm .
  mkdir "$root/DEBIAN"
  printf 'Package: kubeneeds\nVersion: %s\nArchitecture: %s\nMaintainer: The kubeneeds authors\nSection: admin\nDescription: %s\n' \
    "$number" "$1" "$summary" >"$root/DEBIAN/control"
  dpkg-deb --root-owner-group -Zgzip -b "$root" . >/dev/null
}

cat >needs.yaml <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: needs
spec:
  version: $version
  shortDescription: Find what node components need and lack
  description: $summary.
  platforms:
END
for platform in ${PLATFORMS:?}; do
  os=${platform%_*} arch=${platform#*_} binary=kubeneeds archive=kubeneeds_${version}_$platform.tar.gz
  cp "$license" "$platform"
  if [[ $os == windows ]]; then
    binary=kubeneeds.exe archive=${archive%.tar.gz}.zip
    zip -qjX "$archive" "$platform/$binary" "$platform/LICENSE"
  else
    tar -C "$platform" --owner=0 --group=0 --mtime=@0 -czf "$archive" "$binary" LICENSE
  fi
  [[ $os != linux ]] || linux_packages "$arch"
  cat >>needs.yaml <<END
    - selector: {matchLabels: {os: $os, arch: $arch}}
      uri: $url/$archive
      sha256: $(sha256sum "$archive" | cut -c-64)
      bin: $binary
END
done
sha256sum kubeneeds[-_]* needs.yaml >checksums.txt
