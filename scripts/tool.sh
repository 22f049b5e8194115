#!/usr/bin/env bash
# Usage: tool.sh NAME
#
# Prints the path of a program that the checks need, first installing it under .cache/tools if it
# is missing. Nothing outside the checkout is changed.
set -euo pipefail
tools=$(cd "$(dirname "$0")/.." && pwd)/.cache/tools
golangci_lint_version=2.12.2
apidiff_version=v0.0.0-20261211212107-2c960c75c82f
conda=$(command -v micromamba || command -v mamba || command -v conda || true)

fail() { echo "tool.sh: $*" >&2; exit 1; }

# from_conda DIR PACKAGE PROGRAM
from_conda() {
  if [ ! -x "$tools/$1/bin/$3" ]; then
    [ -n "$conda" ] || fail "$3 is missing: install it, or install micromamba so that it can be fetched from conda-forge"
    echo "Installing $2 from conda-forge" >&2
    "$conda" create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge "$2" >&2
  fi
  echo "$tools/$1/bin/$3"
}

# Building it takes minutes, so that is for machines without conda.
golangci_lint() {
  local dir=golangci-lint-$golangci_lint_version
  if [ -z "$conda" ] && [ ! -x "$tools/$dir/bin/golangci-lint" ]; then
    echo "Building golangci-lint $golangci_lint_version" >&2
    GOBIN=$tools/$dir/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint_version" >&2
  fi
  from_conda "$dir" "golangci-lint=$golangci_lint_version" golangci-lint
}

# Debian's package is unpacked, since installing it would start a server. conda-forge's has no promtool.
promtool() {
  local dir=$tools/promtool
  if [ ! -x "$dir/usr/bin/promtool" ]; then
    command -v apt-get >/dev/null || fail "promtool is missing: install it; it comes with Prometheus"
    echo "Unpacking promtool from Debian's packages" >&2
    mkdir -p "$dir"
    (cd "$dir" && { apt-get download promtool 2>/dev/null || apt-get download prometheus; } && dpkg-deb --extract ./*.deb . && rm ./*.deb) >&2
  fi
  echo "$dir/usr/bin/promtool"
}

apidiff() {
  local dir=$tools/apidiff-$apidiff_version
  if [ ! -x "$dir/apidiff" ]; then
    echo "Building apidiff $apidiff_version" >&2
    GOBIN=$dir go install "golang.org/x/exp/cmd/apidiff@$apidiff_version" >&2
  fi
  echo "$dir/apidiff"
}

case ${1:-} in
  redis-server) command -v redis-server || from_conda redis-8 'redis-server=8' redis-server ;;
  redis-8) from_conda redis-8 'redis-server=8' redis-server ;;
  valkey) from_conda valkey valkey-server valkey-server ;;
  docker-compose) command -v docker-compose || from_conda docker-compose docker-compose docker-compose ;;
  helm) command -v helm || from_conda helm kubernetes-helm helm ;;
  actionlint) command -v actionlint || from_conda actionlint actionlint actionlint ;;
  promtool) type -P promtool || promtool ;;
  golangci-lint) golangci_lint ;;
  apidiff) apidiff ;;
  *) fail "usage: tool.sh redis-server | redis-8 | valkey | docker-compose | helm | actionlint | promtool | golangci-lint | apidiff" ;;
esac
