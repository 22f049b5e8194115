package delaystore

import (
	"context"
	"slices"
	"strconv"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// NoteThrottled says that Kafka is holding back a kind of request from this instance.
// An instance repeats it while that lasts, so one that dies leaves nothing standing.
func (s *Store) NoteThrottled(ctx context.Context, kind string) error {
	if err := s.client.HSet(ctx, s.throttlesKey, kind, s.Now().UnixMilli()).Err(); err != nil {
		return explain(err)
	}
	return nil
}

// Throttled returns, in order, the kinds that any instance has noted lately. Status must have succeeded.
func (s *Store) Throttled(ctx context.Context) ([]string, error) {
	noted, err := s.client.HGetAll(ctx, s.throttlesKey).Result()
	if err != nil {
		return nil, explain(err)
	}
	var kinds []string
	for kind, text := range noted {
		if at, _ := strconv.ParseInt(text, 10, 64); at >= s.Now().Add(-shard.ThrottleLasts).UnixMilli() {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds, nil
}
