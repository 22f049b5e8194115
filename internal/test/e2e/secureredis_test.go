//go:build faults

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// documentedUser returns a "user" line of docs/security.md, so that the page cannot go stale.
func documentedUser(t *testing.T, name string) string {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(kit.Root(), "docs", "security.md"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(manual)) {
		if strings.HasPrefix(line, "user "+name+" ") {
			return strings.Replace(strings.TrimSpace(line), "PASSWORD", password, 1)
		}
	}
	t.Fatalf("docs/security.md has no user %s", name)
	return ""
}

// newSecureRedisEnv lets the test itself in as the default user. The login that it returns is the
// bridge's.
func newSecureRedisEnv(t *testing.T, url string, authority *kit.Authority) (env *kit.Env, login kit.Vars) {
	identity := authority.Issue("bridge")
	env = kit.New(t, kit.WithRedis(url), kit.WithVars(kit.Vars{
		"BRIDGE_NAMESPACE":           "delay",
		"BRIDGE_LOG_LEVEL":           "debug",
		"BRIDGE_TOMBSTONE_TTL":       "1s",
		"BRIDGE_REDIS_TLS_CA_FILE":   authority.CAFile,
		"BRIDGE_REDIS_TLS_CERT_FILE": identity.CertFile,
		"BRIDGE_REDIS_TLS_KEY_FILE":  identity.KeyFile,
	}))
	return env, kit.Vars{"BRIDGE_REDIS_USERNAME": "bridge", "BRIDGE_REDIS_PASSWORD_FILE": kit.WriteFile(t, []byte(password))}
}

// expectEveryRedisUse adds retries, the clearing of tombstones and the operator's reads to
// expectFullService. The servers' ACL logs then show whether anything was denied.
func expectEveryRedisUse(t *testing.T, env *kit.Env, bridge *kit.Process, nodes ...*kit.Redis) {
	t.Helper()
	expectFullService(t, env, bridge)
	env.Produce(env.Request("retried", "delay-for", "0", "delay-id", "stuck", "delay-target", env.Topic("missing")))
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_retrying")
	bridge.AwaitMetric(kit.Exactly(0), "delaybridge_tombstones")
	expectCommand(t, bridge, "stuck", "list")
	expectCommand(t, bridge, "retried", "get", "stuck")
	expectCommand(t, bridge, env.Topic("missing"), "stats")

	for _, node := range nodes {
		if clients := node.Client.ClientList(t.Context()).Val(); !strings.Contains(clients, "user=bridge") {
			t.Errorf("the bridge has not logged in to %s", node.Addr)
		}
		if denials := node.Do("acl", "log").Val().([]any); len(denials) > 0 {
			t.Errorf("%s denied %v", node.Addr, denials)
		}
	}
}

func TestTheDocumentedRedisUserIsEnoughOverMutualTLS(t *testing.T) {
	t.Parallel()
	for _, program := range []kit.RedisProgram{kit.RedisOnPath, kit.Redis8, kit.Valkey} {
		t.Run(string(program), func(t *testing.T) {
			t.Parallel()
			authority := kit.NewAuthority(t)
			server := kit.StartRedis(t, kit.RedisOptions{
				Program: program, TLS: authority, Config: []string{"tls-auth-clients yes", documentedUser(t, "bridge") + " +select"},
			})
			env, login := newSecureRedisEnv(t, server.URL()+"/3", authority)
			expectEveryRedisUse(t, env, env.Spawn(login), server)
			if server.Info("db3") == "" || server.Info("db0") != "" {
				t.Error("the keys are not in the database that the URL names")
			}
		})
	}
}

func TestTheDocumentedRedisUsersAreEnoughUnderSentinel(t *testing.T) {
	t.Parallel()
	authority := kit.NewAuthority(t)
	sentinel := kit.StartSentinel(t,
		kit.RedisOptions{TLS: authority, Config: []string{documentedUser(t, "bridge")}}, documentedUser(t, "bridge-watcher"))
	env, login := newSecureRedisEnv(t, sentinel.URL(), authority)
	login["BRIDGE_REDIS_SENTINEL_USERNAME"], login["BRIDGE_REDIS_SENTINEL_PASSWORD"] = "bridge-watcher", password
	bridge := env.Spawn(login)
	expectEveryRedisUse(t, env, bridge, sentinel.Master(), sentinel.Watcher)
	bridge.AwaitLog("persistence is off", sentinel.URL())

	sentinel.Failover()
	env.Produce(env.Request("after the failover", "delay-for", "0"))
	env.Collect(env.Target).AwaitValue("after the failover")
}

func TestTheDocumentedRedisUserIsEnoughOnACluster(t *testing.T) {
	t.Parallel()
	authority := kit.NewAuthority(t)
	cluster := kit.StartRedisCluster(t, 3,
		kit.RedisOptions{TLS: authority, Config: []string{documentedUser(t, "bridge") + " +cluster|shards +command"}})
	env, login := newSecureRedisEnv(t, cluster.URL(), authority)
	expectEveryRedisUse(t, env, env.Spawn(login), cluster.Nodes...)
}

func TestARedisUserWithoutInfoWorksWithAWarning(t *testing.T) {
	t.Parallel()
	authority := kit.NewAuthority(t)
	server := kit.StartRedis(t, kit.RedisOptions{TLS: authority, Config: []string{documentedUser(t, "bridge") + " -info"}})
	env, login := newSecureRedisEnv(t, server.URL(), authority)
	bridge := env.Spawn(login)
	expectFullService(t, env, bridge)
	bridge.AwaitLog(`"level":"warn"`, "noeviction")
}

func TestAFailedRedisLoginIsExplained(t *testing.T) {
	t.Parallel()
	const wrongPassword = "wrong-horse-battery"
	authority := kit.NewAuthority(t)
	server := kit.StartRedis(t, kit.RedisOptions{TLS: authority, Config: []string{documentedUser(t, "bridge")}})
	env, login := newSecureRedisEnv(t, server.URL(), authority)

	bridge := env.Spawn(kit.Vars{"BRIDGE_REDIS_URL": "rediss://bridge:" + wrongPassword + "@" + server.Addr})
	expectKeptOut(t, bridge, "waiting for Redis", "WRONGPASS")
	expectNoSecret(t, bridge, wrongPassword)
	expectKeptOut(t, env.Spawn(login, kit.Vars{"BRIDGE_REDIS_TLS_CA_FILE": kit.NewAuthority(t).CAFile}), "waiting for Redis", "unknown authority")
	expectKeptOut(t, env.Spawn(login, kit.Vars{"BRIDGE_NAMESPACE": "other"}), "waiting for Redis", "NOPERM")
}
