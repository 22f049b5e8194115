#!/usr/bin/env bash
# Usage: test-compose.sh [go test flags...]
#
# Builds and starts docker-compose.yml, tests the bridge in its container, and runs the end-to-end
# tests on the stack's Kafka and Redis. The stack has a project name and ports of its own, so one
# that is running for other work keeps its data.
set -euo pipefail
cd "$(dirname "$0")/.."
command -v docker >/dev/null && docker info >/dev/null 2>&1 || { echo "This needs a running Docker engine." >&2; exit 1; }

export COMPOSE_PROJECT_NAME=delaybridge-test STACK_KAFKA_PORT=29092 STACK_REDIS_PORT=29379 STACK_HTTP_PORT=28080
export TESTKIT_KAFKA_BROKERS=127.0.0.1:$STACK_KAFKA_PORT TESTKIT_REDIS_URL=redis://127.0.0.1:$STACK_REDIS_PORT
export TESTKIT_STACK_URL=http://127.0.0.1:$STACK_HTTP_PORT

trap 'docker compose down --volumes' EXIT
if ! { docker compose up --build --wait && go test -count=1 -parallel=8 -timeout=15m "$@" ./internal/e2e; }; then
  docker compose logs --tail=50
  exit 1
fi
