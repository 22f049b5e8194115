#!/usr/bin/env bash
# Usage: dist.sh [OS/ARCH...]
#
# Builds a release archive for each platform into dist/, with SHA256SUMS. VERSION names the release;
# the default comes from git. The archive for this machine is then unpacked elsewhere and tried.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo devel)}
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist

for platform in "$@"; do
  name=delaybridge_${version}_${platform/\//_}
  echo "Building $name" >&2
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
    go build -trimpath -ldflags "-s -w -X main.releaseVersion=$version" -o "$stage/$name/bridge" ./cmd/bridge
  git ls-files -z LICENSE README.md docs deploy ':!*.go' ':!deploy/testdata' | tar --null -T - -cf - | tar -xf - -C "$stage/$name"
  tar -czf "dist/$name.tar.gz" -C "$stage" "$name"
  rm -rf "${stage:?}/$name"
done

if command -v sha256sum >/dev/null; then checksum=(sha256sum); else checksum=(shasum -a 256); fi
(cd dist && "${checksum[@]}" -- *.tar.gz | tee SHA256SUMS)

native=delaybridge_${version}_$(go env GOHOSTOS)_$(go env GOHOSTARCH)
if [ -f "dist/$native.tar.gz" ]; then
  tar -xzf "dist/$native.tar.gz" -C "$stage"
  (cd "$stage/$native" && ./bridge version)
fi
