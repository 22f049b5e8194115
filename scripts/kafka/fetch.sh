#!/usr/bin/env bash
# Puts the jars of the test broker in .cache/kafka/libs, unless they are there. KAFKA_VERSION chooses
# another release than the pom's, which gets a folder of its own.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cache=$here/../../.cache/kafka${KAFKA_VERSION:+-$KAFKA_VERSION}

# The copy of the pom is made last, so it marks a complete download of that version.
cmp -s "$here/pom.xml" "$cache/pom.xml" && exit 0

command -v mvn >/dev/null || { echo "Maven (mvn) is needed to fetch Kafka" >&2; exit 1; }
echo "Fetching Kafka's jars with Maven" >&2
rm -rf "$cache"
mvn -B -q -f "$here/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
  ${KAFKA_VERSION:+"-Dkafka.version=$KAFKA_VERSION"} -DincludeScope=runtime -DoutputDirectory="$cache/libs" >&2
cp "$here/pom.xml" "$cache/pom.xml"
