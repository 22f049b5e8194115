package identity_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

// newInstance has the test's settings, and a store that has the overrides as well.
func newInstance(t *testing.T, env *kit.Env, overrides ...kit.Vars) (*identity.Instance, *delaystore.Store) {
	kafka, store := env.Settings().NewKafka(), delaystore.New(env.Settings(overrides...))
	t.Cleanup(func() {
		kafka.Close()
		store.Close()
	})
	return identity.New(env.Settings(), kafka, store, logging.New(zap.NewNop())), store
}

func TestOneURLMayLeadToTwoRedises(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithVars(kit.Vars{"BRIDGE_SESSION_TIMEOUT": "4s"}))
	inprocess.Start(env)
	sidecar, _ := newInstance(t, env, kit.Vars{"BRIDGE_REDIS_URL": kit.StartRedis(t, kit.RedisOptions{}).URL()})
	if err := sidecar.Enter(t.Context()); !settings.IsInvalid(err) || !strings.Contains(err.Error(), "another Redis") {
		t.Errorf("got %v", err)
	}
}

func TestMembersThatNameNoInstancePass(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	member := env.NewClient(kgo.ConsumerGroup(env.Name), kgo.ConsumeTopics(env.Requests))
	kit.Eventually(t, "the member to join", func() bool {
		_, generation := member.GroupMetadata()
		return generation > 0
	})
	newcomer, _ := newInstance(t, env)
	if err := newcomer.Enter(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestWorkInAnEmptyNamespaceWaitsForAnOwnerToRenew(t *testing.T) {
	t.Parallel()
	newcomer, store := newInstance(t, kit.New(t))
	before, err := store.Deployment(t.Context())
	if err == nil {
		err = newcomer.Enter(t.Context())
	}
	if err == nil {
		err = newcomer.Confirm(t.Context(), true)
	}
	const renewInterval = 500
	if since := newcomer.Member().Since; err != nil || since < before.Now+renewInterval {
		t.Errorf("it came at %d and worked from %d: %v", before.Now, since, err)
	}
}
