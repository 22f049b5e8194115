#!/usr/bin/env bash
# Usage: broker.sh DIR [format arguments...]
#
# Becomes one Kafka node, set up by base.properties and then DIR/node.properties, with its data in
# DIR/data. The extra arguments go to kafka-storage when the data is first formatted.
# KAFKA_JAVA_OPTS replaces the JVM's flags, which favour a quick start over throughput.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
dir=$(cd "$1" && pwd)
shift

read -ra jvm <<<"${KAFKA_JAVA_OPTS:--Xms128m -Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1}"
java=(java "${jvm[@]}" -XX:-UsePerfData -cp "$here/../../.cache/kafka${KAFKA_VERSION:+-$KAFKA_VERSION}/libs/*"
  -Dorg.slf4j.simpleLogger.defaultLogLevel="${KAFKA_LOG_LEVEL:-warn}"
  -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info
  -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS)

{ cat "$here/base.properties" "$dir/node.properties"; echo "log.dirs=$dir/data"; } >"$dir/server.properties"
if [ ! -f "$dir/data/meta.properties" ]; then
  "${java[@]}" kafka.tools.StorageTool format --cluster-id ZGVsYXlicmlkZ2UtdGVzdA --config "$dir/server.properties" "$@"
fi
exec "${java[@]}" kafka.Kafka "$dir/server.properties"
