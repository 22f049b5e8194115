#!/usr/bin/env bash
# Fails if code that compiles against the last release's package delay might not compile against this one.
set -euo pipefail
cd "$(dirname "$0")/.."
apidiff=$(scripts/tool.sh apidiff)
release=$(scripts/last-release.sh source)
released=$(mktemp)
trap 'rm -f "$released"' EXIT

(cd "$release" && GOFLAGS=-trimpath "$apidiff" -w "$released" ./delay)
# apidiff exits with 0 whatever it finds.
changes=$("$apidiff" -incompatible "$released" ./delay)
if [ -n "$changes" ]; then
  printf 'Package delay has changes that break users of the last release:\n%s\n' "$changes" >&2
  exit 1
fi
echo "Package delay is compatible with the last release."
