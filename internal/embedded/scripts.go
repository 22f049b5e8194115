package embedded

import (
	"crypto/sha1"
	"encoding/hex"
	"strings"
	"sync"

	"github.com/alicebob/miniredis/v2/server"
)

// scriptCache stands in for miniredis's own, to let scripts start with Redis 7's "#!lua" line,
// which miniredis cannot parse. That line is run as a comment: its flags only matter to a server
// with a memory limit or replicas. Clients still name a script by the hash of its original text.
type scriptCache struct {
	server  *server.Server
	sources sync.Map // from hash to runnable source
}

func installScriptCache(srv *server.Server) {
	srv.SetPreHook((&scriptCache{server: srv}).intercept)
}

// intercept reports whether it has answered the command.
func (c *scriptCache) intercept(peer *server.Peer, command string, args ...string) bool {
	if len(args) == 0 {
		return false
	}
	switch command {
	case "EVAL", "EVAL_RO":
		_, source := c.add(args[0])
		if source == args[0] {
			return false
		}
		c.server.Dispatch(peer, append([]string{command, source}, args[1:]...))
		return true
	case "EVALSHA", "EVALSHA_RO":
		source, found := c.sources.Load(strings.ToLower(args[0]))
		if !found {
			peer.WriteError("NOSCRIPT No matching script. Please use EVAL.")
			return true
		}
		c.server.Dispatch(peer, append([]string{strings.Replace(command, "SHA", "", 1), source.(string)}, args[1:]...))
		return true
	case "SCRIPT":
		return c.manage(peer, strings.ToUpper(args[0]), args[1:])
	}
	return false
}

func (c *scriptCache) manage(peer *server.Peer, subcommand string, args []string) bool {
	switch {
	case subcommand == "LOAD" && len(args) == 1:
		hash, _ := c.add(args[0])
		peer.WriteBulk(hash)
	case subcommand == "EXISTS" && len(args) > 0:
		peer.WriteLen(len(args))
		for _, hash := range args {
			exists := 0
			if _, found := c.sources.Load(strings.ToLower(hash)); found {
				exists = 1
			}
			peer.WriteInt(exists)
		}
	case subcommand == "FLUSH":
		c.sources.Clear()
		peer.WriteOK()
	default:
		return false
	}
	return true
}

func (c *scriptCache) add(script string) (hash, source string) {
	sum := sha1.Sum([]byte(script))
	hash, source = hex.EncodeToString(sum[:]), script
	if strings.HasPrefix(script, "#!") {
		source = "--" + script
	}
	c.sources.Store(hash, source)
	return hash, source
}
