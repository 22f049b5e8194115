#!/usr/bin/env bash
# Checks what it can of the image without a Docker engine: runs the Dockerfile's own build command
# on a copy of the build context, and then the binary with an empty environment.
set -euo pipefail
cd "$(dirname "$0")/.."
context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT

tar --create --exclude-from=<(sed -n 's|^/|./|p' .dockerignore) . | tar --extract --directory="$context"
build=$(sed -n 's/^RUN \(.*go build .*\)$/\1/p' Dockerfile)
echo "$build"
cd "$context"
VERSION=image-check TARGETOS=$(go env GOOS) TARGETARCH=$(go env GOARCH) sh -ec "$build"

if ldd bin/bridge 2>/dev/null | grep -q '=>'; then
  echo "The binary is not static, so it would not start in the image." >&2
  exit 1
fi
env -i bin/bridge version | grep image-check
