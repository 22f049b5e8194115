#!/usr/bin/env bash
# Usage: with-servers.sh COMMAND...
#
# Runs a command while the servers of `make up` are up. It leaves running ones running, and stops
# those that it started. If they cannot be started, the test kit falls back on the embedded ones,
# except under CI=true. Afterwards it lists the tests that were skipped for want of something.
set -euo pipefail
servers=$(dirname "$0")/servers.sh
started=false
TESTKIT_SKIP_LOG=$(mktemp)
export TESTKIT_SKIP_LOG

finish() {
  if [ -s "$TESTKIT_SKIP_LOG" ]; then
    echo "Skipped:"
    sort -u "$TESTKIT_SKIP_LOG" | sed 's/^/  /'
  fi
  if [ "${TESTKIT_EMBEDDED:-}" = true ]; then echo "This ran on the embedded servers, not on a real Kafka and Redis."; fi
  rm -f "$TESTKIT_SKIP_LOG"
  if $started; then "$servers" down; fi
}
trap finish EXIT

if [ -z "${TESTKIT_KAFKA_BROKERS:-}" ] && [ "${TESTKIT_EMBEDDED:-}" != true ] && ! "$servers" addresses >/dev/null; then
  echo "Starting Kafka and Redis"
  started=true
  if ! "$servers" up >/dev/null; then
    if [ "${CI:-}" = true ]; then exit 1; fi
    echo "They could not be started, so the embedded servers stand in."
    export TESTKIT_EMBEDDED=true
  fi
fi
"$@"
