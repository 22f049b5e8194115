#!/bin/sh
# Usage: daily-reminder.sh [CRON [ZONE]]
#
# A reminder at 09:00 on the clocks of Paris, in summer and winter alike. Running this again
# replaces the reminder, since the id is the same.
set -eu

printf 'Time to water the plants' | kcat -P \
  -b "${BRIDGE_KAFKA_BROKERS:-localhost:9092}" \
  -t "${REQUEST_TOPIC:-delay-requests}" \
  -k user-7 \
  -H "delay-target=${TARGET_TOPIC:-reminders}" \
  -H "delay-id=plants:user-7" \
  -H "delay-cron=${1:-0 9 * * *}" \
  -H "delay-timezone=${2:-Europe/Paris}"
