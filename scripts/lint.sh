#!/usr/bin/env bash
# Vets and lints every Go module of the checkout, with the build tags that .golangci.yml lists.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
golangci_lint=$("$root/scripts/tool.sh" golangci-lint)
tags=$(sed -n 's/^  build-tags: \[\(.*\)\]$/\1/p' "$root/.golangci.yml" | tr -d ' ')

find "$root" -name go.mod -not -path "$root/.cache/*" -not -path '*/node_modules/*' | sort | while read -r module; do
  cd "$(dirname "$module")"
  go vet -tags="$tags" ./...
  "$golangci_lint" run --config "$root/.golangci.yml" ./...
done
actionlint=$("$root/scripts/tool.sh" actionlint)
"$actionlint" "$root"/.github/workflows/*.yml
