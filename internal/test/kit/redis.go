package kit

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// RedisProgram is a build of Redis, by its name in scripts/tool.sh.
type RedisProgram string

// The builds that tests can choose from. All but the first come from conda-forge.
const (
	RedisOnPath RedisProgram = "redis-server" // 7.0 on Debian 12
	Redis8      RedisProgram = "redis-8"
	Valkey      RedisProgram = "valkey"
)

// RedisOptions describe a private Redis. By default it saves nothing, so a restart empties it.
type RedisOptions struct {
	Program RedisProgram // RedisOnPath by default
	// Config holds further lines of redis.conf, such as "appendonly yes", "maxmemory 8mb" or
	// "user bridge on >secret ~* +@all". Leave the default user on: the kit's client needs it.
	Config []string
	// TLS makes it serve only TLS, with a certificate from this authority. Clients need a
	// certificate only with the line "tls-auth-clients yes".
	TLS *Authority
}

// Redis is a redis-server, or a Sentinel, that belongs to one test.
type Redis struct {
	*server
	// Client talks to this one node as the default user.
	Client *redis.Client

	scheme string
}

// StartRedis starts a standalone server and waits until it serves.
func StartRedis(t testing.TB, options RedisOptions) *Redis {
	t.Helper()
	r := newRedis(t, options, "Ready to accept connections", `save ""`, "repl-diskless-sync-delay 0")
	r.Start()
	return r
}

func newRedis(t testing.TB, options RedisOptions, readyText string, config ...string) *Redis {
	t.Helper()
	if options.Program == "" {
		options.Program = RedisOnPath
	}
	program := Tool(t, string(options.Program))
	r := &Redis{server: newServer(t, string(options.Program), readyText), scheme: "redis"}
	clientOptions := &redis.Options{Addr: r.Addr, Protocol: 2, ContextTimeoutEnabled: true, DialerRetries: 1}

	config = append([]string{"bind 127.0.0.1", `dir "` + r.Dir + `"`}, config...)
	if options.TLS == nil {
		config = append(config, "port "+portOf(r.Addr))
	} else {
		identity := options.TLS.Issue("redis")
		r.scheme, clientOptions.TLSConfig = "rediss", options.TLS.ClientConfig(identity)
		config = append(config, "port 0", "tls-port "+portOf(r.Addr), "tls-auth-clients no", "tls-replication yes", "tls-cluster yes",
			`tls-cert-file "`+identity.CertFile+`"`, `tls-key-file "`+identity.KeyFile+`"`, `tls-ca-cert-file "`+options.TLS.CAFile+`"`)
	}
	path := filepath.Join(r.Dir, "redis.conf")
	must(t, os.WriteFile(path, []byte(strings.Join(append(config, options.Config...), "\n")+"\n"), 0o600), "configure Redis")

	r.command = []string{program, path}
	r.Client = redis.NewClient(clientOptions)
	t.Cleanup(func() { r.Client.Close() })
	return r
}

// URL is the BRIDGE_REDIS_URL of this one node.
func (r *Redis) URL() string { return r.scheme + "://" + r.Addr }

// Do runs a command that must succeed, such as Do("config", "set", "maxmemory", "4mb").
func (r *Redis) Do(words ...string) *redis.Cmd {
	r.t.Helper()
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = word
	}
	ctx, cancel := patientContext()
	defer cancel()
	reply := r.Client.Do(ctx, args...)
	must(r.t, reply.Err(), "%v on %s", words, r.Addr)
	return reply
}

// Info returns one field of INFO, or "" if the server has none such or does not answer.
func (r *Redis) Info(field string) string {
	info := r.Client.Info(context.Background()).Val()
	_, rest, _ := strings.Cut(info, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// Snapshot returns the server's data as an RDB file.
func (r *Redis) Snapshot() []byte {
	r.t.Helper()
	r.Do("save")
	snapshot, err := os.ReadFile(r.snapshotPath())
	must(r.t, err, "read the snapshot")
	must(r.t, os.Remove(r.snapshotPath()), "remove the snapshot, which a restart would load")
	return snapshot
}

// Restore kills the server and starts it from a snapshot. It does not work with "appendonly yes".
func (r *Redis) Restore(snapshot []byte) {
	r.t.Helper()
	r.Kill()
	must(r.t, os.WriteFile(r.snapshotPath(), snapshot, 0o600), "write the snapshot")
	r.Start()
	must(r.t, os.Remove(r.snapshotPath()), "remove the snapshot, which a restart would load")
}

func (r *Redis) snapshotPath() string { return filepath.Join(r.Dir, "dump.rdb") }

func redisAddrs(nodes []*Redis) string {
	var addrs []string
	for _, node := range nodes {
		addrs = append(addrs, node.Addr)
	}
	return strings.Join(addrs, ",")
}
