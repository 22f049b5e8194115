package admin

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"testing"
)

func TestARequestQuotaThatSlowsStatsIsNotAnOutage(t *testing.T) {
	// Either the context or the socket may be the first to notice a deadline.
	for cause, want := range map[error]bool{context.DeadlineExceeded: true, os.ErrDeadlineExceeded: true, syscall.ECONNREFUSED: false} {
		stats := Stats{State: KafkaUnreachable, Throttled: []string{"request"}}
		if got := explainedByThrottle(&stats, nil, fmt.Errorf("list offsets: %w", cause)); got != want {
			t.Errorf("%v counts as a throttle: %t", cause, got)
		}
	}
}
