package operator

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	maxListedTargets = 200
	// overdueAfter keeps what is merely in flight from counting as overdue.
	overdueAfter = time.Second
	// kafkaPatience is how long figures from Redis wait for those from Kafka.
	kafkaPatience = 3 * time.Second
)

// dueHorizons are the ends of the ranges in Stats.Due, from now.
var dueHorizons = []time.Duration{-overdueAfter, time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}

// Stats describes the whole deployment at one moment.
type Stats struct {
	Now         Instant  `json:"now"`
	State       State    `json:"state"`
	Explanation string   `json:"explanation"`
	Warnings    []string `json:"warnings"`

	Pending       int64   `json:"pending"`
	Retrying      int64   `json:"retrying"`
	Tombstones    int64   `json:"tombstones"`
	Overdue       int64   `json:"overdue"`
	OldestOverdue int64   `json:"oldest_overdue_ms"`
	NextDue       Instant `json:"next_due,omitempty"`
	// ReadThrough is the time by which every request that was in Kafka is stored.
	ReadThrough Instant       `json:"read_through,omitempty"`
	Targets     []TargetCount `json:"targets"`
	Due         []DueCount    `json:"due"`

	// Kafka is nil if Kafka did not answer.
	Kafka *Intake `json:"kafka,omitempty"`
	// Activity is that of this process, and empty in a command.
	Activity []Sample `json:"activity"`
}

// TargetCount is how many schedules are pending for a topic.
type TargetCount struct {
	Target  string `json:"target"`
	Pending int64  `json:"pending"`
}

// DueCount is how many schedules fire in a range. The first range has no start, and the last no end.
type DueCount struct {
	From  Instant `json:"from,omitempty"`
	To    Instant `json:"to,omitempty"`
	Count int64   `json:"count"`
}

// Stats costs the same however much is pending. It fails without Redis, but not without Kafka.
func (o *Operator) Stats(ctx context.Context) (Stats, error) {
	// Kafka comes first: a checkpoint below an offset that was committed earlier is lost data, not a race.
	view, kafkaErr := o.viewKafka(ctx)
	shards, err := o.store.Status(ctx)
	if err != nil {
		return Stats{}, err
	}
	stats := Stats{Now: Instant(shards[0].Now), Warnings: []string{}, Activity: o.activity.samples()}
	frontier := shard.Never
	for _, s := range shards {
		stats.Retrying += s.PutBack
		stats.Tombstones += s.Tombstones
		stats.OldestOverdue = max(stats.OldestOverdue, s.Overdue)
		frontier = min(frontier, s.Frontier)
	}
	stats.ReadThrough = Instant(max(frontier, 0))
	if err := o.count(ctx, &stats); err != nil {
		return Stats{}, err
	}

	if kafkaErr == nil {
		stats.Kafka = view.intake(shards)
	}
	stats.State, stats.Explanation = o.judge(&stats, shards, kafkaErr)
	return stats, nil
}

func (o *Operator) count(ctx context.Context, stats *Stats) error {
	ends := make([]int64, len(dueHorizons))
	for i, horizon := range dueHorizons {
		ends[i] = int64(stats.Now) + horizon.Milliseconds()
	}
	census, err := o.store.Census(ctx, ends)
	if err != nil {
		return err
	}
	stats.Pending, stats.Overdue = census.Total, census.Before[0]
	if census.Earliest != shard.Never {
		stats.NextDue = Instant(census.Earliest)
	}

	var from Instant
	var counted int64
	for i, end := range ends {
		stats.Due = append(stats.Due, DueCount{From: from, To: Instant(end), Count: census.Before[i] - counted})
		from, counted = Instant(end), census.Before[i]
	}
	stats.Due = append(stats.Due, DueCount{From: from, Count: census.Total - counted})

	stats.Targets = make([]TargetCount, 0, len(census.ByTarget))
	for target, pending := range census.ByTarget {
		stats.Targets = append(stats.Targets, TargetCount{cmp.Or(target, o.settings.DeadLetterTopic), pending})
	}
	slices.SortFunc(stats.Targets, func(a, b TargetCount) int {
		return cmp.Or(cmp.Compare(b.Pending, a.Pending), cmp.Compare(a.Target, b.Target))
	})
	if census.Partial || len(stats.Targets) > maxListedTargets {
		stats.Targets = stats.Targets[:min(len(stats.Targets), maxListedTargets)]
		stats.Warnings = append(stats.Warnings, "There are too many targets to list them all, and their counts may be low.")
	}
	return nil
}
