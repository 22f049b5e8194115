package settings

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/delaybridge/delaybridge/internal/auth"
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

	SentinelUsername string
	SentinelPassword auth.Secret

	// The user name and the password override those in the URL.
	url, password auth.Secret
	username      string
}

// Credentials returns those of the data nodes, as their files have them now.
func (r Redis) Credentials() (username, password string) {
	given, _ := parseRedisURL(r.url.Value()) // it has been checked, or is unset
	return cmp.Or(r.username, given.username), cmp.Or(r.password.Value(), given.password)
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
		Addrs:               s.Redis.Addrs,
		MasterName:          s.Redis.MasterName,
		DB:                  s.Redis.DB,
		TLSConfig:           s.Redis.TLS,
		CredentialsProvider: s.Redis.Credentials,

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
	if s.Redis.TLS != nil {
		options.Dialer = tlsDialer(s.Redis.TLS, options.DialTimeout)
	}
	switch s.Redis.Mode {
	case RedisSentinel:
		options.OnConnect = s.Redis.logInToSentinel
		return redis.NewFailoverClient(options.Failover())
	case RedisCluster:
		return redis.NewClusterClient(options.Cluster())
	default:
		return redis.NewClient(options.Simple())
	}
}

// logInToSentinel stands in for the option SentinelPassword, which cannot change. go-redis calls it
// for the master's connections too, and tells them apart only by the name that it gives them.
func (r Redis) logInToSentinel(ctx context.Context, conn *redis.Conn) error {
	if !r.SentinelPassword.IsSet() || strings.Contains(conn.String(), "<FailoverClient ") {
		return nil
	}
	// With no user name, a Sentinel that has no password yet would refuse one.
	return conn.AuthACL(ctx, cmp.Or(r.SentinelUsername, "default"), r.SentinelPassword.Value()).Err()
}

// sameRedis reads a file's URL, and refuses a later one that differs in more than its credentials:
// they would be sent to the servers of the first.
func sameRedis() func(content string) (string, error) {
	var first *redisURL
	return func(content string) (string, error) {
		content = unquoted(content)
		url, err := parseRedisURL(content)
		if err != nil {
			return "", err
		}
		if first = cmp.Or(first, &url); url.String() != first.String() || url.secure != first.secure {
			return "", errors.New("names other servers, which needs a restart")
		}
		return content, nil
	}
}

func (p *parser) redis(vars *variables) Redis {
	source := vars.RedisURL
	if vars.RedisURLFile.isSet() {
		source = vars.RedisURLFile
	}
	direct := vars.RedisURL
	direct.given = direct.text() // no URL starts with a quote, as a password may
	secret := p.secret(direct, vars.RedisURLFile, sameRedis())
	text := secret.Value()
	url, err := parseRedisURL(cmp.Or(text, "redis://localhost:6379"))
	if err != nil {
		p.refuse(source, "%v", err)
	}

	r := url.Redis
	r.url, r.password = secret, p.password(vars.RedisPassword, vars.RedisPasswordFile)
	if vars.RedisUsername.isSet() {
		r.username = p.name(vars.RedisUsername)
	}
	r.SentinelUsername = p.name(vars.RedisSentinelUsername)
	r.SentinelPassword = p.password(vars.RedisSentinelPassword, vars.RedisSentinelPasswordFile)
	if err != nil || source.isSet() && text == "" {
		return r
	}

	// go-redis would connect as the default user, and leave the named one unused.
	if username, password := r.Credentials(); username != "" && password == "" {
		p.refuse(source, "there is a user name but no password; write redis://:password@host for a password alone, or set %s", vars.RedisPassword.name)
	}
	files := tlsVariables{vars.RedisTLSCAFile, vars.RedisTLSCertFile, vars.RedisTLSKeyFile, vars.RedisTLSServerName}
	if url.secure {
		r.TLS = p.tlsConfig(files)
	} else if detail, found := files.firstSet(); found {
		p.refuse(detail, "has no effect unless %s starts with rediss", source.name)
	}
	return r
}
