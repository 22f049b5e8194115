package kit

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/settings"
)

// Service runs a bridge until ctx ends. Package inprocess has the real one: this package does not
// import it, so that the packages the service is built from can use the kit in their own tests.
type Service func(ctx context.Context, s settings.Settings, log *zap.Logger) error

// Instance is a bridge in the test's own process. It is stopped when the test ends, and must stop
// cleanly.
type Instance struct {
	*Bridge
	// Vars are the settings of the next Start.
	Vars Vars

	service Service
	cancel  context.CancelFunc
	ended   chan struct{}
	err     error // of the latest run, once it has ended
}

// Launch starts service with the test's settings and the overrides. It does not wait.
func (e *Env) Launch(service Service, overrides ...Vars) *Instance {
	e.t.Helper()
	bridge, httpAddr := newBridge(e.t)
	i := &Instance{Bridge: bridge, Vars: Vars{"BRIDGE_HTTP_ADDR": httpAddr}.with(e.Vars).with(overrides...), service: service}
	i.hasEnded = func() bool { return isClosed(i.ended) }
	i.Start()
	e.t.Cleanup(i.Stop)
	return i
}

// Start starts an instance that has ended again. It does not wait.
func (i *Instance) Start() {
	i.t.Helper()
	if i.ended != nil && !i.hasEnded() {
		i.t.Fatal("the bridge is running already")
	}
	s, err := settings.FromMap(i.Vars)
	must(i.t, err, "parse the settings")
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	i.cancel, i.ended = cancel, ended
	go func() {
		defer close(ended)
		i.err = i.service(ctx, s, s.NewLogger(i.Log))
	}()
}

// Stop shuts the instance down, and fails the test if it ends with an error.
func (i *Instance) Stop() {
	i.t.Helper()
	i.cancel()
	must(i.t, i.Wait(), "the bridge ended with an error")
}

// Restart is Stop, Start and AwaitReady.
func (i *Instance) Restart() {
	i.t.Helper()
	i.Stop()
	i.Start()
	i.AwaitReady()
}

// Wait waits for the instance to end and takes its error, which Stop then does not report.
func (i *Instance) Wait() error {
	i.t.Helper()
	select {
	case <-i.ended:
	case <-time.After(Patience):
		i.t.Fatal("timed out waiting for the bridge to end")
	}
	err := i.err
	i.err = nil
	return err
}
