package embedded

import (
	"bufio"
	"bytes"

	"github.com/alicebob/miniredis/v2/server"
	lua "github.com/yuin/gopher-lua"
)

// interpreter runs one script at a time, with as much of Redis's Lua API as the bridge uses.
type interpreter struct {
	state  *lua.LState
	server *server.Server
	// A script's commands are those of this client, whose replies go to a buffer.
	peer    *server.Peer
	replies *bufio.Reader
}

func newInterpreter(srv *server.Server) *interpreter {
	buffer := new(bytes.Buffer)
	in := &interpreter{
		state:  lua.NewState(lua.Options{SkipOpenLibs: true, RegistrySize: 4096, RegistryMaxSize: 1 << 20, RegistryGrowStep: 4096}),
		server: srv, peer: server.NewPeer(bufio.NewWriter(buffer)), replies: bufio.NewReader(buffer),
	}
	l := in.state
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenTable, lua.OpenString, lua.OpenMath} {
		l.Push(l.NewFunction(open))
		l.Call(0, 0)
	}
	for _, readsFiles := range []string{"dofile", "loadfile", "require", "module"} {
		l.SetGlobal(readsFiles, lua.LNil)
	}
	l.SetGlobal("redis", l.SetFuncs(l.NewTable(), map[string]lua.LGFunction{"call": in.call}))
	return in
}

func (in *interpreter) run(client *server.Peer, script *lua.LFunction, keys, args []string) {
	l := in.state
	for name, values := range map[string][]string{"KEYS": keys, "ARGV": args} {
		list := l.CreateTable(len(values), 0)
		for _, value := range values {
			list.Append(lua.LString(value))
		}
		l.SetGlobal(name, list)
	}
	in.peer.Ctx = client.Ctx // its database
	l.Push(script)
	if err := l.PCall(0, 1, nil); err != nil {
		client.WriteError("ERR " + err.Error())
		return
	}
	writeResult(client, l.Get(-1))
	l.Pop(1)
}

// call is redis.call.
func (in *interpreter) call(l *lua.LState) int {
	command := make([]string, max(l.GetTop(), 1))
	for i := range command {
		command[i] = l.CheckString(i + 1)
	}
	in.server.Dispatch(in.peer, command)
	in.peer.Flush()
	reply, err := server.ParseReply(in.replies)
	if err != nil {
		l.RaiseError("%s", err)
	}
	l.Push(in.value(reply))
	return 1
}

func (in *interpreter) value(reply any) lua.LValue {
	switch reply := reply.(type) {
	case int:
		return lua.LNumber(reply)
	case string:
		return lua.LString(reply)
	case server.Simple:
		status := in.state.NewTable()
		status.RawSetString("ok", lua.LString(reply))
		return status
	case []any:
		list := in.state.CreateTable(len(reply), 0)
		for i, element := range reply {
			list.RawSetInt(i+1, in.value(element))
		}
		return list
	}
	return lua.LFalse
}

func writeResult(client *server.Peer, result lua.LValue) {
	switch result := result.(type) {
	case lua.LNumber:
		client.WriteInt(int(result))
	case lua.LString:
		client.WriteBulk(string(result))
	case *lua.LTable:
		length := 0
		for result.RawGetInt(length+1) != lua.LNil {
			length++
		}
		client.WriteLen(length)
		for i := range length {
			writeResult(client, result.RawGetInt(i+1))
		}
	default:
		if result == lua.LTrue {
			client.WriteInt(1)
		} else {
			client.WriteNull()
		}
	}
}
