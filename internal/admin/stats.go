package admin

import (
	"context"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	maxListedTargets = 200
	damageShownFor   = 24 * time.Hour
	// kafkaPatience is how long figures from Redis wait for those from Kafka.
	kafkaPatience = 3 * time.Second
)

// dueHorizons are the ends of the ranges in Stats.Due, from now.
var dueHorizons = []time.Duration{-shard.OverdueAfter, time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}

// Stats describes the whole deployment at one moment.
type Stats struct {
	Now         Instant  `json:"now"`
	State       State    `json:"state"`
	Explanation string   `json:"explanation"`
	Warnings    []string `json:"warnings"`
	// Throttled lists the kinds of request that Kafka's quotas are holding back, on any instance.
	Throttled []string `json:"throttled,omitempty"`

	Pending  int64 `json:"pending"`
	Retrying int64 `json:"retrying"`
	// OnPolicy is how many are due and wait for a pause or a limit. OldestOverdue leaves that wait out.
	OnPolicy      int64   `json:"waiting_on_policy"`
	Tombstones    int64   `json:"tombstones"`
	Overdue       int64   `json:"overdue"`
	OldestOverdue int64   `json:"oldest_overdue_ms"`
	NextDue       Instant `json:"next_due,omitempty"`
	// ReadThrough is the time by which every request that could be read in Kafka is stored.
	ReadThrough Instant    `json:"read_through,omitempty"`
	Targets     []Target   `json:"targets"`
	Due         []DueCount `json:"due"`

	Snapshots Snapshots `json:"snapshots"`
	// Rebuild is nil unless a shard is closed for one.
	Rebuild *Rebuild `json:"rebuild,omitempty"`

	// DamagedAt is when keys were last found missing from Redis, if that was within a day.
	DamagedAt Instant `json:"-"`

	// Kafka is nil if Kafka did not answer.
	Kafka       *Intake      `json:"kafka,omitempty"`
	OpenLetters *OpenLetters `json:"open_letters,omitempty"`
	Activity    []Sample     `json:"activity"`
	Lateness    *Lateness    `json:"lateness,omitempty"`

	// failing has the targets that Kafka does not take messages for, even those that Targets has no room for.
	failing []Target
	// unguarded means that some instance has stopped waiting for a stalled partition.
	unguarded bool
}

// DueCount is how many schedules fire in a range. The first range has no start, and the last no end.
type DueCount struct {
	From  Instant `json:"from,omitempty"`
	To    Instant `json:"to,omitempty"`
	Count int64   `json:"count"`
}

// Stats costs the same however much a target has pending. It fails without Redis, but not without Kafka.
func (a *Admin) Stats(ctx context.Context) (Stats, error) {
	// Kafka comes first: a checkpoint below an offset that was committed earlier is lost data, not a race.
	view, kafkaErr := a.viewKafka(ctx)
	shards, err := a.store.Status(ctx)
	if err != nil {
		return Stats{}, err
	}
	stats := Stats{Now: Instant(shards[0].Now), Warnings: []string{}}
	reports, err := a.store.Activity(activityPeriod).Values(ctx)
	if err != nil {
		return Stats{}, err
	}
	stats.addActivity(reports)
	stats.Snapshots, stats.Rebuild = SnapshotsOf(shards), rebuildOf(shards)
	for _, s := range shards {
		stats.Tombstones += s.Tombstones
		if s.Now-s.DamagedAt < damageShownFor.Milliseconds() {
			stats.DamagedAt = max(stats.DamagedAt, Instant(s.DamagedAt))
		}
	}
	stats.ReadThrough = frontierOf(shards)
	if err := a.count(ctx, &stats); err != nil {
		return Stats{}, err
	}

	differences, err := identity.Differences(ctx, a.store)
	if err != nil {
		return Stats{}, err
	}
	stats.Warnings = append(stats.Warnings, differences...)
	if upgrade, err := identity.UnfinishedUpgrade(ctx, a.store); err != nil {
		return Stats{}, err
	} else if upgrade != "" {
		stats.Warnings = append(stats.Warnings, upgrade)
	}

	if kafkaErr == nil {
		stats.Kafka = view.intake(shards)
		a.addLetters(ctx, &stats, &view.deadLetters)
		if stats.Kafka.elsewhere, err = identity.WorksElsewhere(ctx, a.settings, view.group, a.store); err != nil {
			return Stats{}, err
		}
	}
	stats.State, stats.Explanation = a.judge(&stats, shards, kafkaErr)
	if stats.Throttled, err = a.store.Throttled(ctx); explainedByThrottle(&stats, shards, kafkaErr) {
		stats.State, stats.Explanation = Throttled, explainThrottle(stats.Throttled)
	}
	a.addRisks(ctx, &stats)
	return stats, err
}

func (a *Admin) count(ctx context.Context, stats *Stats) error {
	ends := make([]int64, len(dueHorizons))
	for i, horizon := range dueHorizons {
		ends[i] = int64(stats.Now) + horizon.Milliseconds()
	}
	census, err := a.store.Census(ctx, ends...)
	if err != nil {
		return err
	}
	all := census.All
	stats.Pending, stats.Overdue, stats.Retrying, stats.OnPolicy = all.Pending, all.Overdue, all.Retrying, all.OnPolicy
	stats.OldestOverdue, stats.NextDue = all.Late, Instant(all.Earliest)

	var from Instant
	var counted int64
	for i, end := range ends {
		stats.Due = append(stats.Due, DueCount{From: from, To: Instant(end), Count: census.Before[i] - counted})
		from, counted = Instant(end), census.Before[i]
	}
	stats.Due = append(stats.Due, DueCount{From: from, Count: all.Pending - counted})

	policies, err := a.store.SyncPolicies(ctx, nil)
	if err != nil {
		return err
	}
	stats.Targets = a.describeAll(census, policies, stats.ReadThrough)
	stats.failing = slices.DeleteFunc(slices.Clone(stats.Targets), func(t Target) bool { return t.Waiting != WaitFailing && t.Waiting != WaitMissing })
	if len(stats.Targets) > maxListedTargets {
		stats.Targets = stats.Targets[:maxListedTargets]
		stats.Warnings = append(stats.Warnings, "There are too many targets to list here; bridge targets has them all.")
	}
	return nil
}
