#!/usr/bin/env bash
# Prints the plain manifest: the Helm chart with its default values.
set -euo pipefail
cd "$(dirname "$0")/.."
helm=$(scripts/tool.sh helm)
cat <<'END'
# Two instances of the bridge, for a Kafka and a Redis that run elsewhere.
# `make manifest` writes this file from the chart in deploy/helm. To use it without Helm, in a copy:
#
#   1. Build the Dockerfile, push the image to your registry, and name it below.
#   2. Set the brokers in the ConfigMap.
#   3. kubectl create secret generic delaybridge \
#        --from-literal=redis-url=redis://:PASSWORD@redis:6379 \
#        --from-literal=api-token="$(openssl rand -hex 24)"
#   4. kubectl apply -f deploy/kubernetes.yaml
END
"$helm" template delaybridge deploy/helm | grep -vE '^(# Source: |$)'
