//go:build chaos

package chaos

import (
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// follow visits records as they are written, until the test ends.
func follow(t *testing.T, env *kit.Env, what kgo.Opt, visit func(*kgo.Record)) {
	client := env.NewClient(what, kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
	var reading sync.WaitGroup
	reading.Go(func() {
		for t.Context().Err() == nil {
			client.PollFetches(t.Context()).EachRecord(visit) // the client outlasts the broker's outages
		}
	})
	t.Cleanup(reading.Wait)
}
