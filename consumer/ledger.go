package consumer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// partition is a request partition that this member was dealt. It never changes.
type partition struct {
	topic  dealtTopic
	source entry.Source
	index  int  // in the ledger
	byName bool // its tag does not tell it from an earlier topic of that name
}

func (p *partition) number() int32    { return int32(p.source.Partition) }
func (p *partition) labels() []string { return []string{p.topic.Name, strconv.Itoa(int(p.number()))} }
func (p *partition) String() string   { return p.name().String() }
func (p *partition) name() kafkaio.TopicPartition {
	return kafkaio.TopicPartition{Topic: p.topic.Name, Partition: p.number()}
}

// partitionState is what the ledger knows of one partition.
type partitionState struct {
	*partition
	// settled is the position below which every offset has succeeded or failed.
	settled shard.Checkpoint
	times   shard.Times
	lag     int64

	stored      [entry.Shards]shard.Checkpoint
	storedTimes [entry.Shards]shard.Times
	mark        mark
	keeper      markKeeper
	// rebuildTo is where the partition had got to before Redis lost data.
	rebuildTo int64
	// truncatedTo is where the log has parted from what was read, if it is Known.
	truncatedTo shard.Checkpoint
}

// ledger follows each partition from fetched to stored to committed. Intake's
// goroutine owns it.
type ledger struct{ partitions []*partitionState }

func newLedger(gen *generation) ledger {
	var l ledger
	for _, topic := range gen.share.Topics {
		for _, number := range gen.partitions[topic.Name] {
			l.partitions = append(l.partitions, &partitionState{partition: &partition{topic, topic.source(number), len(l.partitions), topic.byName()}})
		}
	}
	return l
}

// policyOf digests the settings that decide which targets are denied.
func policyOf(s settings.Settings) string {
	names := slices.Concat(s.AllowedTargets, []string{"", s.DeadLetterTopic}, s.RequestTopics, s.ETF1Topics)
	return strconv.FormatUint(xxhash.Sum64String(strings.Join(names, ",")), 36)
}

// adopt takes over the mark that the partition's former owner committed.
func (a *partitionState) adopt(m mark, policy string) {
	if m.Policy != policy {
		m.Policy, m.PolicySince = policy, m.Offset
	}
	a.mark = m
}

// load takes the shards' checkpoints, which alone say where to read from, and
// reports whether Redis has lost anything that it once held.
func (a *partitionState) load(statuses []shard.Status) (lost bool) {
	reached := a.mark.Offset
	a.keeper.earlier = nil
	for n, status := range statuses {
		found := status.Checkpoints[a.source]
		if a.mark.Grammar != grammar {
			a.mark.GrammarSince = max(a.mark.GrammarSince, status.UpgradedAt[a.source])
		}
		lost = lost || a.lostBy(n, found)
		reached = max(reached, a.stored[n].Offset)
		a.stored[n], a.storedTimes[n] = found, status.Times[a.source]
		if n == 0 || !found.Known || a.settled.Known && found.Offset < a.settled.Offset {
			a.settled = found
		}
	}
	a.mark.Grammar = grammar
	if a.times = (shard.Times{}); lost {
		a.rebuildTo = max(a.rebuildTo, reached)
		clear(a.keeper.held[:]) // notes that were lost have not gone
	}
	return lost
}

// lostBy reports whether shard n, which has the given checkpoint, was once further on.
func (a *partitionState) lostBy(n int, found shard.Checkpoint) bool {
	return found.Offset < max(a.stored[n].Offset, a.mark.Offset)
}

func (a *partitionState) fetchRequest() *fetchRequest {
	r := &fetchRequest{partition: a.partition, next: a.settled, mark: a.mark}
	for n, checkpoint := range a.stored {
		if r.stored[n] = checkpoint.Offset; checkpoint.Offset > r.highest.Offset {
			r.highest = checkpoint
		}
	}
	return r
}

// settle records a chunk whose changes are all stored.
func (a *partitionState) settle(c *chunk) {
	if a.mark.Format == 0 && !a.settled.Known {
		a.mark.First = c.first
	}
	a.mark.Format, a.mark.Topic = entry.Format, a.source.Topic.String()
	a.settled, a.times, a.lag, a.mark.Denials = c.next, c.times, c.lag, c.denials
	if c.truncatedTo.Known {
		a.cut(c.truncatedTo)
	}
}

// cut forgets what is known of the offsets that a truncated log has lost.
func (a *partitionState) cut(to shard.Checkpoint) {
	a.mark.Marks, a.keeper, a.rebuildTo = cutAt(a.mark.Marks, to.Offset), markKeeper{}, 0
	a.mark.GrammarSince = min(a.mark.GrammarSince, to.Offset)
	if a.settled.Offset > to.Offset {
		a.settled = to
	}
}

// move brings shard n up to what is settled, or back to where the log was truncated.
func (a *partitionState) move(n int) shard.Move {
	m := shard.Move{Source: a.source, From: a.stored[n], To: a.stored[n], Times: a.storedTimes[n]}
	if a.truncatedTo.Known && m.From.Offset > a.truncatedTo.Offset {
		m.To = a.truncatedTo
	} else if a.settled.Known && (!m.From.Known || m.From.Offset <= a.settled.Offset) {
		m.To = a.settled
		// Until this owner has read to the end once, the former owner's times still hold.
		if a.times.Frontier != 0 {
			m.Frontier = a.times.Frontier
		}
		if a.times.Horizon != 0 {
			m.Horizon = a.times.Horizon
		}
	}
	m.Position, m.Throttled = a.settled.Offset, max(m.Throttled, a.times.Throttled)
	return m
}

func (l ledger) commits() []commit {
	var commits []commit
	for _, a := range l.partitions {
		if a.settled.Known && a.mark.Format == entry.Format {
			commits = append(commits, commit{a.topic.Name, a.number(), a.settled.Offset, a.mark})
		}
	}
	return commits
}
