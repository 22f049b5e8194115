package operator_test

import (
	"context"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/operator"
	"github.com/delaybridge/delaybridge/internal/testkit"
	"github.com/delaybridge/delaybridge/internal/testkit/inprocess"
)

// desk is an operator with connections of its own, as a command has, beside a running bridge.
type desk struct {
	*operator.Operator
	*testkit.Env
	t      *testing.T
	ctx    context.Context
	bridge *testkit.Instance
}

func newDesk(t *testing.T, options ...testkit.Option) *desk {
	t.Parallel()
	return openDesk(t, testkit.New(t, options...))
}

func openDesk(t *testing.T, env *testkit.Env) *desk {
	return &desk{Operator: newOperator(t, env), Env: env, t: t, ctx: t.Context(), bridge: inprocess.Start(env)}
}

func newOperator(t *testing.T, env *testkit.Env, overrides ...testkit.Vars) *operator.Operator {
	s := env.Settings(overrides...)
	store, kafka := delaystore.New(s), broker.NewClient(broker.Config{Brokers: s.KafkaBrokers})
	t.Cleanup(func() {
		store.Close()
		kafka.Close()
	})
	return operator.New(s, store, kafka)
}

// await returns the schedule once it is pending and, if revisions are given, has none of them.
func (d *desk) await(id string, oldRevision ...string) (schedule operator.Schedule) {
	d.t.Helper()
	testkit.Eventually(d.t, "the schedule to be stored", func() bool {
		var err error
		schedule, err = d.Get(d.ctx, id)
		return err == nil && (len(oldRevision) == 0 || schedule.Revision != oldRevision[0])
	})
	return schedule
}

func (d *desk) must(_ operator.Receipt, err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func expectRefusal(t *testing.T, err error, code operator.Code, text string) {
	t.Helper()
	if err == nil {
		t.Fatalf("it succeeded, want %s", code)
	}
	if got := operator.Explain(err); got.Code != code || !strings.Contains(got.Message, text) {
		t.Errorf("got %s: %s; want %s with %q", got.Code, got.Message, code, text)
	}
}
