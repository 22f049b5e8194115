//go:build chaos

package chaos

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
)

const longestBurst = 3

// blow is one planned fault.
type blow struct {
	*faultKind
	victim int
	length time.Duration
}

// burst is faults that follow each other at once, so that the later ones meet a recovery.
type burst struct {
	// copyRedis renews the old copy of Redis before the faults.
	copyRedis bool
	blows     []blow
}

func (b burst) losesRedis() bool {
	return slices.ContainsFunc(b.blows, func(b blow) bool { return b.cause == checker.RedisLoss })
}

// planFaults deals the faults from shuffled decks. The first holds each kind once, so that a short
// run has them all.
func planFaults(seed uint64, count int) []burst {
	random := rand.New(rand.NewPCG(seed, 2))
	var deck []*faultKind
	for round := 0; len(deck) < count; round++ {
		dealt := len(deck)
		for i := range faultKinds {
			copies := faultKinds[i].weight
			switch round {
			case 0:
				copies = 1
			case 1:
				copies--
			}
			for range copies {
				deck = append(deck, &faultKinds[i])
			}
		}
		fresh := deck[dealt:]
		random.Shuffle(len(fresh), func(i, j int) { fresh[i], fresh[j] = fresh[j], fresh[i] })
	}

	var bursts []burst
	for _, kind := range deck[:count] {
		if len(bursts) == 0 || len(bursts[len(bursts)-1].blows) == longestBurst || random.IntN(10) >= 3 {
			bursts = append(bursts, burst{copyRedis: len(bursts) == 0 || random.IntN(6) == 0})
		}
		last := &bursts[len(bursts)-1]
		length := kind.shortest + time.Duration(random.Int64N(int64(kind.longest-kind.shortest)+1))
		last.blows = append(last.blows, blow{kind, random.IntN(instances), length})
	}
	return bursts
}
