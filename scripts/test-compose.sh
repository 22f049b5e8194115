#!/usr/bin/env bash
# Usage: test-compose.sh [go test flags...]
#
# Builds and starts docker-compose.yml with two bridges, and tests them in their containers. The stack
# has a project name and ports of its own, so one that is running for other work keeps its data.
set -euo pipefail
cd "$(dirname "$0")/.."
command -v docker >/dev/null && docker info >/dev/null 2>&1 || { echo "This needs a running Docker engine." >&2; exit 1; }

export COMPOSE_PROJECT_NAME=delaybridge-test COMPOSE_PROFILES=pair BRIDGE_API_TOKEN=
export STACK_KAFKA_PORT=29092 STACK_REDIS_PORT=29379 STACK_HTTP_PORT=28080 STACK_HTTP_PORT_2=28081
export TESTKIT_KAFKA_BROKERS=127.0.0.1:$STACK_KAFKA_PORT TESTKIT_REDIS_URL=redis://127.0.0.1:$STACK_REDIS_PORT

trap 'docker compose down --volumes' EXIT
if ! { docker compose build && docker compose up --wait && go test -tags=compose -count=1 -timeout=15m "$@" ./internal/test/compose; }; then
  docker compose logs --tail=50
  exit 1
fi
