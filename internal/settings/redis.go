package settings

import (
	"crypto/tls"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// RedisMode is how a Redis deployment is laid out. The URL states it, because go-redis would
// take a Cluster with one address for a standalone server.
type RedisMode string

// The modes, as a URL's scheme spells them after its "+".
const (
	RedisStandalone RedisMode = "standalone"
	RedisSentinel   RedisMode = "sentinel"
	RedisCluster    RedisMode = "cluster"
)

// Redis says how to reach Redis.
type Redis struct {
	Mode       RedisMode
	Addrs      []string // the server, the Sentinels, or some Cluster nodes
	MasterName string   // under Sentinel
	DB         int
	TLS        *tls.Config // nil without TLS

	Username, Password                 string
	SentinelUsername, SentinelPassword string
}

// String returns the URL without its credentials, fit for a log.
func (r Redis) String() string {
	url := "redis"
	if r.TLS != nil {
		url = "rediss"
	}
	if r.Mode != RedisStandalone {
		url += "+" + string(r.Mode)
	}
	url += "://" + strings.Join(r.Addrs, ",")
	if r.MasterName != "" {
		url += "/" + r.MasterName
	}
	if r.DB != 0 {
		url += "/" + strconv.Itoa(r.DB)
	}
	return url
}

// NewRedis returns a client that connects on first use. The caller closes it.
func (s Settings) NewRedis() redis.UniversalClient {
	options := &redis.UniversalOptions{
		Addrs:            s.Redis.Addrs,
		MasterName:       s.Redis.MasterName,
		DB:               s.Redis.DB,
		TLSConfig:        s.Redis.TLS,
		Username:         s.Redis.Username,
		Password:         s.Redis.Password,
		SentinelUsername: s.Redis.SentinelUsername,
		SentinelPassword: s.Redis.SentinelPassword,

		// Scripts' replies have one shape on every server, and no push message is awaited.
		Protocol: 2,
		// Both are CLIENT commands, which an ACL user would have to be granted.
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},

		ContextTimeoutEnabled: true,
		DialTimeout:           2 * time.Second,
		DialerRetries:         1, // commands are retried, so more would only put off the error
		ReadTimeout:           5 * time.Second,
		WriteTimeout:          5 * time.Second,
	}
	switch s.Redis.Mode {
	case RedisSentinel:
		return redis.NewFailoverClient(options.Failover())
	case RedisCluster:
		return redis.NewClusterClient(options.Cluster())
	default:
		return redis.NewClient(options.Simple())
	}
}

func (p *parser) redis(vars *variables) Redis {
	source := vars.RedisURL
	if vars.RedisURLFile.isSet() {
		source = vars.RedisURLFile
	}
	url := strings.TrimSpace(p.secret(vars.RedisURL, vars.RedisURLFile))
	if url == "" {
		url = "redis://localhost:6379"
	}
	r, secure, err := parseRedisURL(url)
	if err != nil {
		p.refuse(source, "%v", err)
	}

	if vars.RedisUsername.isSet() {
		r.Username = vars.RedisUsername.text()
	}
	if password := p.secret(vars.RedisPassword, vars.RedisPasswordFile); password != "" {
		r.Password = password
	}
	r.SentinelUsername = vars.RedisSentinelUsername.text()
	r.SentinelPassword = p.secret(vars.RedisSentinelPassword, vars.RedisSentinelPasswordFile)
	if err != nil {
		return r
	}

	// go-redis would connect as the default user, and leave the named one unused.
	if r.Username != "" && r.Password == "" {
		p.refuse(source, "there is a user name but no password; write redis://:password@host for a password alone, or set %s", vars.RedisPassword.name)
	}
	files := tlsVariables{vars.RedisTLSCAFile, vars.RedisTLSCertFile, vars.RedisTLSKeyFile, vars.RedisTLSServerName}
	if secure {
		r.TLS = p.tlsConfig(files)
	} else if detail, found := files.firstSet(); found {
		p.refuse(detail, "has no effect unless %s starts with rediss", source.name)
	}
	return r
}
