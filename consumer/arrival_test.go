package consumer

import "testing"

func TestArrivalIsTheTimestampWhereThatIsBelievable(t *testing.T) {
	const previous, now = 40_000, 50_000
	for name, c := range map[string]struct{ timestamp, want int64 }{
		"in the past":              {45_000, 45_000},
		"ahead of a lagging clock": {50_003, 50_003},
		"dated in the future":      {90_000, now},
		"older than the last":      {30_000, previous},
	} {
		if got := arrivalAfter(previous, c.timestamp, now); got != c.want {
			t.Errorf("%s: arrival is %d, want %d", name, got, c.want)
		}
	}
}
