package settings_test

import (
	"context"
	"os"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestRedisCredentialsFollowTheURLsFileWhileItNamesTheSameServers(t *testing.T) {
	path := fileWith(t, "redis://me:first@a")
	s := mustParse(t, env{"BRIDGE_REDIS_URL_FILE": path})
	for _, step := range []struct{ content, want string }{
		{"redis://other:second@a:6379\n", "other second"},
		{"", "other second"},
		{"redis:", "other second"},
		{"redis://me:elsewhere@b", "other second"},
		{"rediss://me:secured@a", "other second"},
		{"redis://:third@a", " third"},
	} {
		kit.Rotate(t, path, step.content)
		if username, password := s.Redis.Credentials(); username+" "+password != step.want {
			t.Errorf("after %q: got %q and %q, want %q", step.content, username, password, step.want)
		}
	}
}

func TestRotatedRedisPasswordsNeedNoNewClient(t *testing.T) {
	t.Parallel()
	const user = "user bridge on ~* &* +@all "
	sentinel := kit.StartSentinel(t, kit.RedisOptions{Config: []string{user + ">data-1"}}, user+">watch-1")
	dataFile, watchFile := fileWith(t, "data-1"), fileWith(t, "watch-1")
	client := mustParse(t, env{
		"BRIDGE_REDIS_URL": sentinel.URL(), "BRIDGE_REDIS_USERNAME": "bridge", "BRIDGE_REDIS_PASSWORD_FILE": dataFile,
		"BRIDGE_REDIS_SENTINEL_USERNAME": "bridge", "BRIDGE_REDIS_SENTINEL_PASSWORD_FILE": watchFile,
	}).NewRedis()
	defer client.Close()
	logIn := func(ctx context.Context) error {
		name, err := client.Do(ctx, "acl", "whoami").Text()
		if err == nil && name != "bridge" {
			t.Errorf("it is logged in as %s", name)
		}
		return err
	}
	kit.Retry(t, "a login", logIn)

	kit.Rotate(t, dataFile, "data-2")
	kit.Rotate(t, watchFile, "watch-2")
	for server, password := range map[*kit.Redis]string{sentinel.Watcher: "watch-2", sentinel.Master(): "data-2"} {
		server.Do("acl", "setuser", "bridge", "resetpass", ">"+password)
		if server.Do("client", "kill", "user", "bridge").Val() == int64(0) {
			t.Errorf("it had not logged in to %s", server.Addr)
		}
	}
	kit.Retry(t, "a login with the new passwords", logIn)

	early := mustParse(t, env{"BRIDGE_REDIS_URL": sentinel.URL(), "BRIDGE_REDIS_SENTINEL_PASSWORD": "not asked for yet"}).NewRedis()
	defer early.Close()
	kit.Retry(t, "a login as the Sentinel's default user", func(ctx context.Context) error { return early.Ping(ctx).Err() })
}

func TestAHalfRenewedCertificateLeavesTheLastPairInUse(t *testing.T) {
	authority := kit.NewAuthority(t)
	old, renewed := authority.Issue("old"), authority.Issue("renewed")
	config := mustParse(t, env{"BRIDGE_KAFKA_TLS_CERT_FILE": old.CertFile, "BRIDGE_KAFKA_TLS_KEY_FILE": old.KeyFile}).KafkaTLS
	for _, step := range []struct{ from, to, want string }{{renewed.CertFile, old.CertFile, "old"}, {renewed.KeyFile, old.KeyFile, "renewed"}} {
		if err := os.Rename(step.from, step.to); err != nil {
			t.Fatal(err)
		}
		if pair, err := config.GetClientCertificate(nil); err != nil || pair.Leaf.Subject.CommonName != step.want {
			t.Errorf("the certificate is not the %s one: %v", step.want, err)
		}
	}
}
