package faults

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestATopicWithTooFewReplicasIsWarnedOfAtStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, kit.WithRequestConfig(kit.TopicConfig{"min.insync.replicas": "2"}))
	bridge := r.start()
	if lines := bridge.Log.Lines(`"level":"warn"`, "fewer replicas"); len(lines) != 1 || len(bridge.Log.Lines("fewer replicas", r.Requests)) != 1 {
		t.Errorf("got %q, want one warning, of the request topic", lines)
	}
}
