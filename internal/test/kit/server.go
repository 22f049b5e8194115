package kit

import (
	"syscall"
	"testing"
)

// server is a private Kafka node or Redis, which keeps its address and its files across restarts.
type server struct {
	Addr string
	Dir  string
	Log  *Log

	t         testing.TB
	command   []string
	readyText string // what it prints once it serves
	process   *process
	starts    int // how often readyText had been printed before the last launch
}

func newServer(t testing.TB, kind, readyText string) *server {
	addr := FreeAddr(t)
	return &server{Addr: addr, Dir: t.TempDir(), Log: newLog(t, kind+" at "+addr), t: t, readyText: readyText}
}

func (s *server) launch() {
	s.t.Helper()
	if s.Running() {
		s.t.Fatalf("the server at %s is running already", s.Addr)
	}
	s.starts = len(s.Log.Lines(s.readyText))
	s.process = startProcess(s.t, s.Log, nil, s.command[0], s.command[1:]...)
}

func (s *server) awaitReady() {
	s.t.Helper()
	Eventually(s.t, "the server at "+s.Addr+" to start", func() bool {
		if s.process.hasExited() {
			s.t.Fatalf("the server at %s ended while starting", s.Addr)
		}
		return len(s.Log.Lines(s.readyText)) > s.starts
	})
}

// Start starts a server that was stopped or killed, and waits until it serves.
func (s *server) Start() {
	s.t.Helper()
	s.launch()
	s.awaitReady()
}

// Running reports whether the process exists, paused or not.
func (s *server) Running() bool { return s.process != nil && !s.process.hasExited() }

// Stop shuts the server down cleanly.
func (s *server) Stop() { s.process.end(syscall.SIGTERM) }

// Kill ends the server as a crash would.
func (s *server) Kill() { s.process.end(syscall.SIGKILL) }

// Restart is Stop, then Start.
func (s *server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Start()
}

// Pause freezes the server: connections stay open, and nothing is answered.
func (s *server) Pause() { s.process.signal(syscall.SIGSTOP) }

// Resume ends a Pause.
func (s *server) Resume() { s.process.signal(syscall.SIGCONT) }

// PID is the id of the latest process.
func (s *server) PID() int { return s.process.cmd.Process.Pid }
