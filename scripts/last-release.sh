#!/usr/bin/env bash
# Usage: last-release.sh source | binary
#
# Prints the path of the last release's source tree or of its bridge, first taking it from git
# history into .cache/releases if it is missing.
set -euo pipefail
cd "$(dirname "$0")/.."
commit=f03ca9471c85d6239f0f8286b93d870b722f96b9
dir=$PWD/.cache/releases/${commit:0:7}

fail() { echo "last-release.sh: $*" >&2; exit 1; }
[[ ${1:-} =~ ^(source|binary)$ ]] || fail "usage: last-release.sh source | binary"

# Each result is renamed into place, so that an interrupted run leaves no half of one.
mkdir -p "$dir"
scratch=$(mktemp -d "$dir/partial.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

if [ ! -d "$dir/source" ]; then
  git cat-file -e "$commit^{commit}" 2>/dev/null ||
    fail "the last release, commit ${commit:0:7}, is not in this clone's history; if the clone is shallow, run git fetch --unshallow"
  git archive --prefix=source/ "$commit" | tar -x -C "$scratch"
  mv "$scratch/source" "$dir/" || [ -d "$dir/source" ]
fi
if [ "$1" = binary ] && [ ! -x "$dir/binary" ]; then
  GOFLAGS=-trimpath CGO_ENABLED=0 go build -C "$dir/source" -buildvcs=false -o "$scratch/binary" ./cmd/bridge >&2
  mv "$scratch/binary" "$dir/"
fi
echo "$dir/$1"
