package consumer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// partition is a request partition that this member was dealt. It never changes.
type partition struct {
	topic  dealtTopic
	source entry.Source
	index  int // in the ledger
}

func (p *partition) number() int32    { return int32(p.source.Partition) }
func (p *partition) labels() []string { return []string{p.topic.Name, strconv.Itoa(int(p.number()))} }
func (p *partition) String() string   { return strings.Join(p.labels(), "/") }

// account is what the ledger knows of one partition.
type account struct {
	*partition
	// settled is the position below which every offset has succeeded or failed.
	settled shard.Checkpoint
	times   shard.Times
	lag     int64

	stored      [entry.Shards]shard.Checkpoint
	storedTimes [entry.Shards]shard.Times
	// confirmed holds what each shard last vouched for. A mark that was true stays true.
	confirmed [entry.Shards]entry.Done
	// earlier is a checkpoint that each shard has had, and may come to vouch for.
	earlier [entry.Shards]shard.Checkpoint
	mark    mark
	// rebuildTo is where the partition had got to before Redis lost data.
	rebuildTo int64
}

// ledger follows each partition from fetched to stored to committed. Intake's
// goroutine owns it.
type ledger struct{ accounts []*account }

func newLedger(gen *generation) ledger {
	var l ledger
	for _, topic := range gen.share.Topics {
		for _, number := range gen.partitions[topic.Name] {
			l.accounts = append(l.accounts, &account{partition: &partition{topic, topic.source(number), len(l.accounts)}})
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
func (a *account) adopt(m mark, policy string) {
	if m.Policy != policy {
		m.Policy, m.PolicySince = policy, m.Offset
	}
	a.mark = m
}

// load takes the shards' checkpoints, which alone say where to read from, and
// reports whether Redis has lost anything that it once held.
func (a *account) load(statuses []shard.Status) (lost bool) {
	reached := a.mark.Offset
	clear(a.earlier[:])
	for n, status := range statuses {
		found := status.Checkpoints[a.source]
		lost = lost || found.Offset < max(a.stored[n].Offset, a.mark.Offset)
		reached = max(reached, a.stored[n].Offset)
		a.stored[n], a.storedTimes[n] = found, status.Times[a.source]
		if n == 0 || !found.Known || a.settled.Known && found.Offset < a.settled.Offset {
			a.settled = found
		}
	}
	if a.times = (shard.Times{}); lost {
		a.rebuildTo = max(a.rebuildTo, reached)
	}
	return lost
}

func (a *account) fetchRequest() *fetchRequest {
	r := &fetchRequest{partition: a.partition, next: a.settled, mark: a.mark}
	for n, checkpoint := range a.stored {
		r.stored[n] = checkpoint.Offset
	}
	return r
}

// settle records a chunk whose changes are all stored.
func (a *account) settle(c *chunk) {
	if a.mark.Format == 0 {
		a.mark.Format, a.mark.Topic = entry.Format, a.source.Topic.String()
		if !a.settled.Known {
			a.mark.First = c.first
		}
	}
	a.settled, a.times, a.lag, a.mark.Denials = c.next, c.times, c.lag, c.denials
	if c.truncated {
		a.mark.Offset, a.confirmed, a.rebuildTo = min(a.mark.Offset, c.next.Offset), [entry.Shards]entry.Done{}, 0
		clear(a.earlier[:])
	}
}

// move brings shard n up to what is settled, or back to it if the log was truncated.
func (a *account) move(n int, back bool) shard.Move {
	m := shard.Move{Source: a.source, From: a.stored[n], To: a.stored[n], Times: a.storedTimes[n]}
	if a.settled.Known && (back || !m.From.Known || m.From.Offset <= a.settled.Offset) {
		m.To = a.settled
		// Until this owner has read to the end once, the former owner's times still hold.
		if a.times.Frontier != 0 {
			m.Frontier = a.times.Frontier
		}
		if a.times.Horizon != 0 {
			m.Horizon = a.times.Horizon
		}
	}
	m.Position = a.settled.Offset
	return m
}

// confirm takes shard n's word that it holds nothing unfinished that fired by through.
func (a *account) confirm(n int, through int64) {
	if through >= a.mark.Through && a.stored[n].Offset >= a.mark.Offset {
		a.confirmed[n] = entry.Done{Offset: a.stored[n].Offset, Through: through}
	}
}

// confirmEarlier serves a shard that is never without overdue work, because
// requests for the past keep coming. It vouches for an earlier checkpoint once
// all that is overdue has arrived since, and reports whether it did.
func (a *account) confirmEarlier(n int, overdue shard.Overdue) (confirmed bool) {
	earlier := a.earlier[n]
	if overdue.Through == 0 || earlier.Known && earlier.Arrival >= overdue.FirstArrival {
		return false
	}
	if confirmed = earlier.Known && overdue.Through >= a.mark.Through && earlier.Offset >= a.mark.Offset; confirmed {
		a.confirmed[n] = entry.Done{Offset: earlier.Offset, Through: overdue.Through}
	}
	a.earlier[n] = a.stored[n]
	return confirmed
}

// advanceMark moves the mark to what every shard has confirmed. It never falls.
func (a *account) advanceMark() {
	all := a.confirmed[0]
	for _, done := range a.confirmed {
		all = entry.Done{Offset: min(all.Offset, done.Offset), Through: min(all.Through, done.Through)}
	}
	if all.Offset >= a.mark.Offset && all.Through >= a.mark.Through {
		a.mark.Offset, a.mark.Through = all.Offset, all.Through
	}
}

func (l ledger) commits() []commit {
	var commits []commit
	for _, a := range l.accounts {
		if a.settled.Known && a.mark.Format != 0 {
			commits = append(commits, commit{a.topic.Name, a.number(), a.settled.Offset, a.mark})
		}
	}
	return commits
}
