package delaystore

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// A log is one partition's requests for one id, all of one millisecond: x is a cancel, and any
// other letter a schedule with that value.
func TestCancelWinsATieInAnyOrderOfReading(t *testing.T) {
	for _, c := range []struct{ one, other, want string }{
		{"xa", "x", ""},
		{"xa", "xx", ""},
		{"xa", "b", "a"},
		{"xxab", "c", "b"},
		{"xa", "xb", ""},
	} {
		for _, logs := range [][2]string{{c.one, c.other}, {c.other, c.one}} {
			t.Run(logs[0]+" and "+logs[1], func(t *testing.T) {
				s := newOneShard(t)
				s.must(s.claim(confirmed))
				for _, order := range interleavings(len(logs[0]), len(logs[1])) {
					t.Logf("reading partitions %v", order)
					left := logs
					for _, p := range order {
						request := entry.Entry{ID: "id", Value: []byte(left[p][:1])}
						if left[p][0] == 'x' {
							request = entry.Entry{ID: "id", Kind: entry.Cancel}
						}
						s.write(p, request)
						left[p] = left[p][1:]
					}
					s.finish(s.expectDue(c.want))
					s.tick(shard.Never, shard.Never)
					if count := s.redis.HLen(t.Context(), s.keys[0].prefix+"entries").Val(); count != 0 {
						t.Fatalf("%d entries outlast every tombstone", count)
					}
				}
			})
		}
	}
}

// interleavings returns every order in which two partitions of these lengths can be read.
func interleavings(first, second int) (orders [][]int) {
	if first+second == 0 {
		return [][]int{nil}
	}
	for p, rest := range [][2]int{{first - 1, second}, {first, second - 1}} {
		if rest[p] >= 0 {
			for _, order := range interleavings(rest[0], rest[1]) {
				orders = append(orders, append(order, p))
			}
		}
	}
	return orders
}
