package delaystore

import (
	"fmt"
	"strings"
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
					s.writeTied(logs, order)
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

func TestTheCauseOfAStopInATieIsNeverAnEarlierCancel(t *testing.T) {
	for _, logs := range [][2]string{{"xa", "x"}, {"x", "xa"}, {"xa", "xx"}, {"xa", "xb"}, {"xab", "xxc"}} {
		for _, order := range interleavings(len(logs[0]), len(logs[1])) {
			t.Run(fmt.Sprint(logs, order), func(t *testing.T) {
				s := newOneShard(t)
				s.notes = true
				s.must(s.claim(confirmed))
				s.writeTied(logs, order)
				stopped := 0
				for _, item := range s.read(shard.Never).Items {
					note, err := entry.DecodeNote(&item.Entry)
					if s.must(err); note.Schedule == nil {
						continue
					}
					if stopped++; note.CauseSource == note.Schedule.Source && note.CauseOffset < note.Schedule.Offset {
						t.Errorf("offset %d of %v is said to be stopped by offset %d", note.Schedule.Offset, note.CauseSource, note.CauseOffset)
					}
				}
				if want := len(strings.ReplaceAll(logs[0]+logs[1], "x", "")); stopped != want {
					t.Errorf("%d schedules are said to be stopped, want %d", stopped, want)
				}
			})
		}
	}
}

// writeTied stores two partitions' logs, taking the next request from each partition that order names.
func (s *oneShard) writeTied(logs [2]string, order []int) {
	for _, p := range order {
		request := entry.Entry{ID: "id", Value: []byte(logs[p][:1])}
		if logs[p][0] == 'x' {
			request = entry.Entry{ID: "id", Kind: entry.Cancel}
		}
		s.write(p, request)
		logs[p] = logs[p][1:]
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
