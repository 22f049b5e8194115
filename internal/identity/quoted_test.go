package identity_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func enterQuoted(t *testing.T, env *kit.Env) error {
	s := env.Settings()
	s.Namespace = `"` + s.Namespace + `"`
	kafka, store := s.NewKafka(), delaystore.New(s)
	defer kafka.Close()
	defer store.Close()
	return identity.New(s, kafka, store, logging.New(zap.NewNop())).Enter(t.Context())
}

func TestAQuotedNamespaceIsRefusedUnlessItHasBeenInUse(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithVars(kit.Vars{"BRIDGE_REDIS_URL": kit.StartRedis(t, kit.RedisOptions{}).URL()}))
	if err := enterQuoted(t, env); !settings.IsInvalid(err) || !strings.Contains(err.Error(), "in quotes") {
		t.Fatalf("a new deployment got %v", err)
	}

	admin, offsets := kadm.NewClient(env.NewClient()), make(kadm.Offsets)
	offsets.AddOffset(env.Requests, 0, 0, -1)
	kit.Eventually(t, "a commit", func() bool { return admin.CommitAllOffsets(t.Context(), env.Settings().Group, offsets) == nil })
	if err := enterQuoted(t, env); err != nil {
		t.Fatalf("a deployment whose Redis was lost got %v", err)
	}
	if _, err := admin.DeleteGroup(t.Context(), env.Settings().Group); err != nil {
		t.Fatal(err)
	}
	if err := enterQuoted(t, env); err != nil {
		t.Errorf("a namespace that is in use got %v", err)
	}
}

func TestQuotesDoNotLeadADeploymentAwayFromItsData(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	kafka := env.Settings().NewKafka()
	defer kafka.Close()
	kit.Eventually(t, "a commit", func() bool {
		commits, _ := kafka.Commits(t.Context(), env.Settings().Group)
		return len(commits) > 0
	})
	if err := enterQuoted(t, env); !settings.IsInvalid(err) || !strings.Contains(err.Error(), "in quotes") {
		t.Errorf("got %v", err)
	}
}
