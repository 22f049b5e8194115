package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// The states in which messages go out on time, and a promise is at risk all the same.
const (
	RedisEvicts         State = "redis-evicts"
	HiddenByTransaction State = "open-transaction"
)

// addRisks looks for what no count shows.
func (a *Admin) addRisks(ctx context.Context, s *Stats) {
	if rebuild := explainRebuild(s); rebuild != "" && s.State != Rebuilding {
		s.Warnings = append(s.Warnings, rebuild)
	}
	if len(s.failing) > 0 && s.State != Late {
		s.Warnings = append(s.Warnings, fmt.Sprintf("Kafka did not take %d, which are being retried%s.", s.Retrying, nameFailing(s.failing)))
	}
	a.addEviction(ctx, s)
	a.addStateTopic(ctx, s)
	a.addEvents(ctx, s)
	if s.DamagedAt != 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("At %s, keys in Redis were found deleted, evicted or changed by something else. "+
			"The bridge rebuilds such a shard from Kafka by itself; find the cause.", s.DamagedAt))
	}
	if s.Kafka != nil {
		a.addRetention(ctx, s)
		a.addTransactions(ctx, s)
	}
}

func (a *Admin) addEviction(ctx context.Context, s *Stats) {
	servers, err := a.store.Servers(ctx)
	if at := slices.IndexFunc(servers, shard.Server.Evicts); at >= 0 {
		s.addRisk(RedisEvicts, fmt.Sprintf("Redis at %s has a memory limit and the policy %s, so it evicts the bridge's keys when it is full, and delivery waits for a rebuild each time. "+
			"Keys evicted so far: %d. Set maxmemory-policy noeviction.", servers[at].Addr, servers[at].EvictionPolicy, servers[at].EvictedKeys))
	} else if err != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("The eviction policy could not be checked: %v.", err))
	}
}

func (a *Admin) addTransactions(ctx context.Context, s *Stats) {
	open, err := a.OpenTransactions(ctx)
	if err != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("Open transactions could not be looked for everywhere: %v.", err))
	}
	if s.Kafka.OpenTransactions = open; len(open) == 0 {
		return
	}
	oldest, others := slices.MaxFunc(open, func(a, b OpenTransaction) int { return cmp.Compare(a.OpenFor, b.OpenFor) }), ""
	if len(open) > 1 {
		others = fmt.Sprintf(" It is the oldest on %d such partitions.", len(open))
	}
	s.addRisk(HiddenByTransaction, fmt.Sprintf("Some requests cannot be read: %s.%s "+
		"Delivery does not wait for them, so a cancel among them may come too late. Have the producer commit or abort.", oldest, others))
}

// addRisk makes a warning of a risk that another state would hide.
func (s *Stats) addRisk(state State, explanation string) {
	if s.State == Delivering {
		s.State, s.Explanation = state, explanation
	} else {
		s.Warnings = append(s.Warnings, explanation)
	}
}
