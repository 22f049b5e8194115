package admin_test

import (
	"context"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

// desk is an operator with connections of its own, as a command has, beside a running bridge.
type desk struct {
	*admin.Admin
	*kit.Env
	t      *testing.T
	ctx    context.Context
	bridge *kit.Instance
}

func newDesk(t *testing.T, options ...kit.Option) *desk {
	t.Parallel()
	return openDesk(t, kit.New(t, options...))
}

func openDesk(t *testing.T, env *kit.Env) *desk {
	return &desk{Admin: newOperator(t, env), Env: env, t: t, ctx: t.Context(), bridge: inprocess.Start(env)}
}

func newOperator(t *testing.T, env *kit.Env, overrides ...kit.Vars) *admin.Admin {
	s := env.Settings(overrides...)
	store, kafka := delaystore.New(s), kafkaio.NewClient(kafkaio.Config{Brokers: s.KafkaBrokers})
	t.Cleanup(func() {
		store.Close()
		kafka.Close()
	})
	return admin.New(s, store, kafka)
}

// await returns the schedule once it is pending and, if revisions are given, has none of them.
func (d *desk) await(id string, oldRevision ...string) (schedule admin.Schedule) {
	d.t.Helper()
	kit.Eventually(d.t, "the schedule to be stored", func() bool {
		var err error
		schedule, err = d.Get(d.ctx, id)
		return err == nil && (len(oldRevision) == 0 || schedule.Revision != oldRevision[0])
	})
	return schedule
}

func (d *desk) must(_ admin.Receipt, err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func expectRefusal(t *testing.T, err error, code admin.Code, text string) {
	t.Helper()
	if err == nil {
		t.Fatalf("it succeeded, want %s", code)
	}
	if got := admin.Explain(err); got.Code != code || !strings.Contains(got.Message, text) {
		t.Errorf("got %s: %s; want %s with %q", got.Code, got.Message, code, text)
	}
}
