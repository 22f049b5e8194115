#!/usr/bin/env bash
# Usage: servers.sh up | down | addresses
#
# Keeps one real Kafka and one real Redis on loopback, for the tests and for work by hand. Their
# addresses are in .cache/servers/env; "addresses" prints them, and fails unless both are running.
# KAFKA_PORT (the controller takes the next port) and REDIS_PORT move them. With KAFKA_VERSION, it
# keeps another pair, with that release of Kafka and on ports of its own.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=.cache/servers${KAFKA_VERSION:+-$KAFKA_VERSION}
state=$root/$folder
shift_ports=${KAFKA_VERSION:+10}
kafka_port=${KAFKA_PORT:-$((19092 + shift_ports))}
redis_port=${REDIS_PORT:-$((16379 + shift_ports))}

fail() { echo "servers.sh: $*" >&2; exit 1; }

# A pid file can outlive a reboot, so the pid counts only if it still runs the expected program.
alive() {
  local pid
  pid=$(cat "$state/$1/pid" 2>/dev/null) || return 1
  ps -ww -o args= -p "$pid" | grep -qE "$state/$1|redis-server 127.0.0.1"
}

running() { [ -f "$state/env" ] && alive kafka && alive redis; }

listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# start NAME COMMAND...: job control gives it a process group, so that Ctrl-C here does not reach it.
start() {
  local name=$1
  shift
  set -m
  nohup "$@" >"$state/$name/log" 2>&1 </dev/null &
  echo $! >"$state/$name/pid"
  set +m
}

# await NAME TEXT: waits for TEXT in the server's log.
await() {
  local pid
  pid=$(cat "$state/$1/pid")
  for _ in $(seq 900); do
    grep -q "$2" "$state/$1/log" && return
    kill -0 "$pid" 2>/dev/null || break
    sleep 0.2
  done
  tail -n 20 "$state/$1/log" >&2
  down
  fail "$1 did not start"
}

up() {
  if running; then return; fi
  down
  command -v java >/dev/null || fail "Kafka needs Java 17 or later on the PATH"
  local redis port
  redis=$("$root/scripts/tool.sh" redis-server)
  "$root/scripts/kafka/fetch.sh"
  for port in "$kafka_port" $((kafka_port + 1)) "$redis_port"; do
    if listening "$port"; then fail "port $port is taken; set KAFKA_PORT or REDIS_PORT"; fi
  done

  mkdir -p "$state/kafka" "$state/redis"
  cat >"$state/kafka/node.properties" <<EOF
node.id=1
listeners=PLAINTEXT://127.0.0.1:$kafka_port,CONTROLLER://127.0.0.1:$((kafka_port + 1))
advertised.listeners=PLAINTEXT://127.0.0.1:$kafka_port
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
inter.broker.listener.name=PLAINTEXT
controller.quorum.voters=1@127.0.0.1:$((kafka_port + 1))
EOF
  start kafka "$root/scripts/kafka/broker.sh" "$state/kafka"
  start redis "$redis" --bind 127.0.0.1 --port "$redis_port" --dir "$state/redis" --save '' --maxmemory-policy noeviction
  await redis 'Ready to accept connections'
  await kafka 'Kafka Server started'
  cat >"$state/env" <<EOF
export BRIDGE_KAFKA_BROKERS=127.0.0.1:$kafka_port
export BRIDGE_REDIS_URL=redis://127.0.0.1:$redis_port
EOF
}

down() {
  local name
  for name in kafka redis; do
    # Their data goes too, so there is nothing for a clean shutdown to save.
    if alive "$name"; then kill -9 "$(cat "$state/$name/pid")"; fi
    while alive "$name"; do sleep 0.1; done
  done
  rm -rf "$state"
}

case ${1:-} in
  up) up; echo "Kafka and Redis are up. To point bridge at them: . $folder/env"; cat "$state/env" ;;
  down) down ;;
  addresses) running && cut -d= -f2 "$state/env" ;;
  *) fail "usage: servers.sh up | down | addresses" ;;
esac
