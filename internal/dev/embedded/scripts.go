package embedded

import (
	"crypto/sha1"
	"encoding/hex"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/alicebob/miniredis/v2/server"
	lua "github.com/yuin/gopher-lua"
)

// scripting takes miniredis's place for EVAL and its kin. That one cannot parse Redis 7's "#!lua" line,
// and builds a new interpreter for each script, so that a busy machine cannot keep up with an idle bridge.
type scripting struct {
	server *server.Server
	// turn is held for each of a client's commands, which makes a script atomic.
	turn    sync.Mutex
	holder  atomic.Pointer[server.Peer]
	lua     *interpreter
	scripts map[string]*lua.LFunction // by hash
}

func installScripting(srv *server.Server) {
	s := &scripting{server: srv, lua: newInterpreter(srv), scripts: make(map[string]*lua.LFunction)}
	srv.SetPreHook(s.intercept)
}

// intercept reports whether it has answered the command.
func (s *scripting) intercept(peer *server.Peer, command string, args ...string) bool {
	if peer == s.lua.peer || peer == s.holder.Load() {
		return false
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	s.holder.Store(peer)
	defer s.holder.Store(nil)

	switch command := strings.TrimSuffix(command, "_RO"); {
	case command == "EVAL" && len(args) >= 2:
		if hash, ok := s.add(peer, args[0]); ok {
			s.run(peer, hash, args[1], args[2:])
		}
		return true
	case command == "EVALSHA" && len(args) >= 2:
		s.run(peer, strings.ToLower(args[0]), args[1], args[2:])
		return true
	case command == "SCRIPT" && len(args) > 0 && s.manage(peer, strings.ToUpper(args[0]), args[1:]):
		return true
	}
	s.server.Dispatch(peer, append([]string{command}, args...))
	return true
}

func (s *scripting) run(peer *server.Peer, hash, keyCount string, args []string) {
	switch keys, err := strconv.Atoi(keyCount); {
	case s.scripts[hash] == nil:
		peer.WriteError("NOSCRIPT No matching script. Please use EVAL.")
	case err != nil || keys < 0 || keys > len(args):
		peer.WriteError("ERR the number of keys is not one from 0 to the number of arguments")
	default:
		s.lua.run(peer, s.scripts[hash], args[:keys], args[keys:])
	}
}

func (s *scripting) manage(peer *server.Peer, subcommand string, args []string) bool {
	switch {
	case subcommand == "LOAD" && len(args) == 1:
		if hash, ok := s.add(peer, args[0]); ok {
			peer.WriteBulk(hash)
		}
	case subcommand == "EXISTS" && len(args) > 0:
		peer.WriteLen(len(args))
		for _, hash := range args {
			exists := 0
			if s.scripts[strings.ToLower(hash)] != nil {
				exists = 1
			}
			peer.WriteInt(exists)
		}
	case subcommand == "FLUSH":
		clear(s.scripts)
		peer.WriteOK()
	default:
		return false
	}
	return true
}

// add compiles a script, or tells the client why it cannot.
func (s *scripting) add(peer *server.Peer, script string) (hash string, ok bool) {
	sum := sha1.Sum([]byte(script))
	if hash = hex.EncodeToString(sum[:]); s.scripts[hash] != nil {
		return hash, true
	}
	if strings.HasPrefix(script, "#!") {
		script = "--" + script // its flags matter only to a server with a memory limit or replicas
	}
	compiled, err := s.lua.state.LoadString(script)
	if err != nil {
		peer.WriteError("ERR Error compiling script: " + err.Error())
		return "", false
	}
	s.scripts[hash] = compiled
	return hash, true
}
