package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// explainedByThrottle reports whether a quota, and not some graver fault, is what the state should name.
func explainedByThrottle(s *Stats, shards []shard.Status, kafkaErr error) bool {
	if len(s.Throttled) == 0 {
		return false
	}
	// This process has the bridge's client id, so a request quota slows its own questions too.
	slowedToo := errors.Is(kafkaErr, context.DeadlineExceeded) || errors.Is(kafkaErr, os.ErrDeadlineExceeded)
	return (slowedToo || s.State == WaitingForIntake || s.State == Late || s.State == Delivering) && !shard.BehindUnthrottled(shards)
}

func explainThrottle(kinds []string) string {
	quotas := map[string]string{"fetch": "fetches (consumer_byte_rate)", "produce": "deliveries (producer_byte_rate)", "request": "all requests (request_percentage)"}
	held := make([]string, len(kinds))
	for i, kind := range kinds {
		held[i] = cmp.Or(quotas[kind], kind)
	}
	return fmt.Sprintf("A Kafka quota is holding back %s, so messages may be late. Raise the quota of the bridge's user or of the client id delaybridge.", strings.Join(held, " and "))
}
