package admin

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

func TestATransactionsAgeDoesNotRestOnAProducersClock(t *testing.T) {
	const now = 100_000
	for name, c := range map[string]struct {
		first kafkaio.OpenTransaction
		read  shard.Times
		want  int64
	}{
		"stamped by the broker":       {kafkaio.OpenTransaction{Timestamp: 80_000, BrokerTime: true}, shard.Times{Frontier: now, Horizon: 79_800}, 20_000},
		"with no bridge ever started": {kafkaio.OpenTransaction{Timestamp: 80_000, BrokerTime: true}, shard.Times{}, 20_000},
		"young, while intake is down": {kafkaio.OpenTransaction{Timestamp: 99_900, BrokerTime: true}, shard.Times{Frontier: 1, Horizon: 1}, 100},
		"a copied timestamp":          {kafkaio.OpenTransaction{Timestamp: 5}, shard.Times{Frontier: now, Horizon: 99_700}, 300},
		"a copied one, in a backlog":  {kafkaio.OpenTransaction{Timestamp: 5}, shard.Times{Frontier: 40_000, Horizon: 39_800}, 200},
		"a clock that is ahead":       {kafkaio.OpenTransaction{Timestamp: 900_000}, shard.Times{Frontier: now, Horizon: 80_000}, 20_000},
		"ahead, and never read whole": {kafkaio.OpenTransaction{Timestamp: 900_000}, shard.Times{Frontier: now}, 0},
		"young, just after a restart": {kafkaio.OpenTransaction{Timestamp: 99_900}, shard.Times{Frontier: now, Horizon: 1}, 100},
	} {
		if got := ageOf(c.first, c.read, now); got != c.want {
			t.Errorf("%s: got %d ms, want %d", name, got, c.want)
		}
	}
}
