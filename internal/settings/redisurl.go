package settings

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

// redisURL is what a URL says by itself.
type redisURL struct {
	Redis
	secure             bool
	username, password string
}

// parseRedisURL reads
//
//	redis[s]://[user:password@]host[:port][/db]
//	redis[s]+sentinel://[user:password@]host[:port],.../master[/db]
//	redis[s]+cluster://[user:password@]host[:port],...
//
// net/url cannot read a list of hosts, and its errors quote the password. No error here quotes any
// of the URL, since in a malformed one any part may be the password.
func parseRedisURL(text string) (r redisURL, err error) {
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		return r, errors.New("is not a URL; write it as redis://host:6379")
	}
	if r.Mode, r.secure, err = parseRedisScheme(scheme); err != nil {
		return r, err
	}
	// The last "@" ends the credentials, so a password may hold an unescaped "@", "/" or "#".
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		if r.username, r.password, err = parseCredentials(rest[:at]); err != nil {
			return r, err
		}
		rest = rest[at+1:]
	}
	if strings.ContainsAny(rest, "?#") {
		return r, errors.New("takes no options after ? or #; TLS and credentials have BRIDGE_REDIS_* variables of their own")
	}
	hosts, path, _ := strings.Cut(rest, "/")
	if r.Addrs, err = parseRedisHosts(hosts, r.Mode); err != nil {
		return r, err
	}
	r.MasterName, r.DB, err = parseRedisPath(strings.TrimSuffix(path, "/"), r.Mode)
	return r, err
}

func parseRedisScheme(scheme string) (mode RedisMode, secure bool, err error) {
	base, suffix, hasMode := strings.Cut(strings.ToLower(scheme), "+")
	secure = base == "rediss" || base == "valkeys"
	known := secure || base == "redis" || base == "valkey"
	switch mode = RedisMode(suffix); {
	case known && !hasMode:
		return RedisStandalone, secure, nil
	case known && (mode == RedisSentinel || mode == RedisCluster):
		return mode, secure, nil
	}
	return "", false, errors.New("must start with redis://, redis+sentinel:// or redis+cluster://, with rediss in place of redis for TLS")
}

func parseCredentials(text string) (username, password string, err error) {
	username, password, _ = strings.Cut(text, ":")
	username, usernameErr := url.PathUnescape(username)
	password, passwordErr := url.PathUnescape(password)
	if usernameErr != nil || passwordErr != nil {
		return "", "", errors.New("has a stray % in its credentials; write it as %25, or use BRIDGE_REDIS_PASSWORD")
	}
	return username, password, nil
}

func parseRedisHosts(hosts string, mode RedisMode) ([]string, error) {
	defaultPort := "6379"
	if mode == RedisSentinel {
		defaultPort = "26379"
	}
	var addrs []string
	for host := range strings.SplitSeq(hosts, ",") {
		addr, ok := dialAddress(strings.TrimSpace(host), defaultPort)
		if !ok {
			return nil, errors.New("has an address that is not host or host:port")
		}
		addrs = append(addrs, addr)
	}
	if mode == RedisStandalone && len(addrs) > 1 {
		return nil, errors.New("lists several hosts; start it with redis+sentinel:// or redis+cluster://")
	}
	return addrs, nil
}

func parseRedisPath(path string, mode RedisMode) (masterName string, db int, err error) {
	if mode == RedisSentinel {
		if masterName, path, _ = strings.Cut(path, "/"); masterName == "" {
			return "", 0, errors.New("names no master; write it as redis+sentinel://host:26379/mymaster")
		}
	}
	if path == "" {
		return masterName, 0, nil
	}
	db, err = strconv.Atoi(path)
	switch {
	case err != nil || db < 0:
		return "", 0, errors.New("ends in something that is not a database number")
	case db != 0 && mode == RedisCluster:
		return "", 0, errors.New("names a database, but a Cluster has only database 0")
	}
	return masterName, db, nil
}
