//go:build faults

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestAnUpgradeNeedsOnlyTheLastReleasesLeastPermissions(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(kit.LastReleaseSource(t), "docs", "security.md"))
	if err != nil {
		t.Fatal(err)
	}
	redisUser := strings.Replace(string(regexp.MustCompile(`(?m)^user bridge .*`).Find(manual)), "PASSWORD", password, 1)
	kafka := startSecureKafka(t)
	for name, replace := range rollouts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUpgrade(t, kit.StartRedis(t, kit.RedisOptions{Config: []string{redisUser}}), kit.WithKafka(kafka.Addr))
			u.grantLeast(string(manual))
			u.login = kit.Vars{"BRIDGE_REDIS_USERNAME": "bridge", "BRIDGE_REDIS_PASSWORD": password}
			maps.Copy(u.login, kafka.viaSASL(t, "plain", password))
			u.run(replace)
		})
	}
}

// grantLeast grants the rows of a security page's table of least ACLs.
func (u *upgrade) grantLeast(manual string) {
	operations := map[string]kadm.ACLOperation{"Read": kadm.OpRead, "Write": kadm.OpWrite}
	for resource, acl := range map[string]*kadm.ACLBuilder{
		"Each request topic":    kadm.NewACLs().Topics(u.Requests, u.schedules.name),
		"The group":             kadm.NewACLs().Groups(u.Name),
		"Each target topic":     kadm.NewACLs().Topics(u.Target, u.loops, u.missing, u.denied),
		"The dead-letter topic": kadm.NewACLs().Topics(u.DeadLetters, u.oldLetters),
	} {
		row := regexp.MustCompile(`(?m)^\| ` + resource + " \\| `(\\w+)` \\|$").FindStringSubmatch(manual)
		if row == nil {
			u.t.Fatalf("the page has no row %q", resource)
		}
		grant(u.t, u.Env, acl.Operations(operations[row[1]]))
	}
}
