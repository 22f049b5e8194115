package consumer

import (
	"testing"
	"time"
)

func TestDamageIsNewsOnceToAnInstanceThatWasReading(t *testing.T) {
	t.Parallel()
	const now = 1_800_000_000_000
	known := knownDamage{readingSince: time.Now().Add(-time.Hour)}
	for _, step := range []struct {
		name    string
		shard   int
		foundAt int64
		want    bool
	}{
		{"none", 0, 0, false},
		{"long before the start", 0, now - 2*time.Hour.Milliseconds(), false},
		{"just before the start", 0, now - (time.Hour + damageGrace/2).Milliseconds(), true},
		{"while the instance was cut off", 0, now - time.Minute.Milliseconds(), true},
		{"the same again", 0, now - time.Minute.Milliseconds(), false},
		{"in another shard", 1, now - time.Minute.Milliseconds(), true},
		{"earlier, in an old copy of Redis", 0, now - 2*time.Minute.Milliseconds(), false},
		{"later", 0, now, true},
	} {
		if got := known.isNews(step.shard, step.foundAt, now); got != step.want {
			t.Errorf("damage %s: news is %t, want %t", step.name, got, step.want)
		}
	}
}
