//go:build faults

package e2e

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestExactlyOnceNamesEachRightThatItLacks(t *testing.T) {
	kafka := startSecureKafka(t)
	env := kafka.newEnv(t, kit.WithVars(kit.Vars{"BRIDGE_DELIVERY": "exactly-once"}))
	grantLeast(t, env)
	login, state, journal := kafka.viaSASL(t, "plain", password), env.Requests+".state", env.Requests+".state.journal"
	expectRefusal := func(advice string, byDoctorToo bool) {
		t.Helper()
		bridge := env.Spawn(login)
		if code := bridge.ExitCode(); code != 2 || len(bridge.Log.Lines("BRIDGE_DELIVERY", advice)) == 0 {
			t.Fatalf("it exits with %d, and does not say %q", code, advice)
		}
		if doctor := kit.Run(t, bridge.Vars, "", kit.Binary(t), "doctor"); byDoctorToo && !strings.Contains(strings.Join(strings.Fields(doctor.Stdout), " "), advice) {
			t.Errorf("the doctor does not say %q:\n%s", advice, doctor.Stdout)
		}
	}
	own := []kadm.ACLOperation{kadm.OpCreate, kadm.OpDescribeConfigs, kadm.OpRead, kadm.OpWrite}
	grantIDs := func(operation kadm.ACLOperation) {
		acl := kadm.NewACLs().TransactionalIDs(journal).Operations(operation).ResourcePatternType(kadm.ACLPatternPrefixed).Allow("User:bridge").AllowHosts("*")
		kit.Retry(t, "the ACL to apply", func(ctx context.Context) error {
			_, err := env.Admin.CreateACLs(ctx, acl)
			if described, _ := env.Admin.DescribeACLs(ctx, acl); err == nil && (len(described) == 0 || len(described[0].Described) == 0) {
				return errors.New("the broker does not list it")
			}
			return err
		})
	}

	expectRefusal("Read and Write on the topic "+state+".", true)
	grant(t, env, kadm.NewACLs().Topics(state).Operations(own...))
	expectRefusal("Write on the transactional ids with the prefix "+journal, true)
	grantIDs(kadm.OpDescribe)
	expectRefusal("Read and Write on the topic "+journal, true)
	grant(t, env, kadm.NewACLs().Topics(journal).Operations(own...))
	// Only taking an id shows this, which the doctor must not do.
	expectRefusal("Write on the transactional ids with the prefix "+journal, false)
	grantIDs(kadm.OpWrite)
	expectFullService(t, env, env.Spawn(login))
}
