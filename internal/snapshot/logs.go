package snapshot

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const aCentury = 100 * 365 * 24 * time.Hour

// logs is what Kafka retains of the request topics. What it would not tell is absent.
type logs struct {
	starts map[entry.Source]int64
	// bySize has the topics that are also cut by size, so that no time is safe.
	bySize map[entry.TopicTag]bool
	// retention is the shortest of any topic, or 0 if all keep their requests for ever.
	retention time.Duration
}

func (k *Keeper) readStarts(ctx context.Context, a shard.Assignment) map[entry.Source]int64 {
	starts := make(map[entry.Source]int64)
	for tag, name := range a.Topics {
		topic, err := k.kafka.Topic(ctx, name)
		if err != nil {
			continue // intake reports it
		}
		offsets, _ := k.kafka.Offsets(ctx, topic, kafkaio.LogStart)
		for partition, start := range offsets {
			starts[entry.Source{Topic: tag, Partition: uint16(partition)}] = start
		}
	}
	return starts
}

// RetentionSettings are those of a topic that RetentionOf needs.
var RetentionSettings = []string{"cleanup.policy", "retention.ms", "delete.retention.ms"}

// RetentionOf returns how long a topic is sure to keep a request, or 0 if no time deletes any.
func RetentionOf(config map[string]string) (shortest time.Duration) {
	limit := func(setting string) {
		if millis, err := strconv.ParseInt(config[setting], 10, 64); err == nil && millis >= 0 && millis <= aCentury.Milliseconds() {
			shortest = min(cmp.Or(shortest, aCentury), time.Duration(max(millis, 1))*time.Millisecond)
		}
	}
	if config["cleanup.policy"] != "compact" {
		limit("retention.ms")
	}
	if strings.Contains(config["cleanup.policy"], "compact") {
		limit("delete.retention.ms") // in an etf1 topic, compaction then removes a cancel
	}
	return shortest
}

func (k *Keeper) readLogs(ctx context.Context, a shard.Assignment) logs {
	l := logs{starts: k.readStarts(ctx, a), bySize: make(map[entry.TopicTag]bool)}
	for tag, name := range a.Topics {
		config, err := k.kafka.TopicConfig(ctx, name, append([]string{"retention.bytes"}, RetentionSettings...)...)
		if err != nil {
			continue // the start-up checks report it
		}
		bytes, _ := strconv.ParseInt(config["retention.bytes"], 10, 64)
		l.bySize[tag] = bytes > 0 && config["cleanup.policy"] != "compact"
		retention := RetentionOf(config)
		if retention == 0 {
			k.metrics.Retention.DeleteLabelValues(name)
			continue
		}
		k.metrics.Retention.WithLabelValues(name).Set(retention.Seconds())
		if l.retention == 0 || retention < l.retention {
			l.retention = retention
		}
	}
	return l
}
