// Package service wires one instance of the bridge together and runs it.
package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/delaybridge/delaybridge/consumer"
	"github.com/delaybridge/delaybridge/internal/instance"
	"github.com/delaybridge/delaybridge/internal/operator"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/producer"
)

// Options are what the environment does not set.
type Options struct {
	// Listener is used, and closed, in place of listening on HTTPAddr.
	Listener net.Listener
	// Dev creates target topics on demand, logs each delivery and leaves out
	// warnings about servers that keep nothing.
	Dev     bool
	Version string
}

// service is one running bridge.
type service struct {
	*instance.Instance
	consumer *consumer.Consumer
	poller   *producer.Poller
	operator *operator.Operator
	// waitingFor is why the consumer has not been started, until it has.
	waitingFor atomic.Pointer[error]
}

// Run serves until ctx ends, and returns nil after a clean shutdown. It waits
// for servers that are down, and fails only on what waiting cannot mend.
func Run(ctx context.Context, s settings.Settings, log *zap.Logger, opts Options) error {
	listener := opts.Listener
	if listener == nil {
		var err error
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.HTTPAddr); err != nil {
			return settings.Invalid("BRIDGE_HTTP_ADDR", fmt.Sprintf("%v; choose a free address of this machine", err))
		}
	}
	svc := &service{Instance: instance.New(s, log, opts.Version, opts.Dev)}
	defer svc.Close()
	svc.poller = producer.NewPoller(svc.Instance)
	svc.consumer = consumer.New(svc.Instance, svc.poller)
	svc.operator = operator.New(s, svc.Store, svc.Kafka)
	svc.waitingFor.Store(new(errors.New("starting")))
	svc.Metrics.Watch(svc.Store.Status, svc.ready)

	// HTTP starts first and stops last, so that probes can say what is being
	// waited for, and the last scrape sees the drain.
	stopHTTP := svc.serveHTTP(listener)
	defer stopHTTP()
	log.Info("starting", zap.String("version", opts.Version), zap.Stringer("http", listener.Addr()))

	err := svc.run(ctx)
	if ctx.Err() != nil && (err == nil || errors.Is(err, ctx.Err())) {
		log.Info("stopped")
		return nil
	}
	return err
}

func (svc *service) run(ctx context.Context) error {
	if err := svc.await(ctx, "Redis", svc.checkRedis); err != nil {
		return err
	}
	if err := svc.await(ctx, "Kafka", svc.prepareTopics); err != nil {
		return err
	}
	svc.waitingFor.Store(nil)

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return svc.consumer.Run(ctx) })
	parts.Go(func() error { return svc.keepTopics(ctx) })
	parts.Go(func() error { svc.operator.Watch(ctx, svc.Metrics); return nil })
	return parts.Wait()
}

// ready says why the bridge cannot consume or deliver, or returns nil.
func (svc *service) ready() error {
	if err := svc.waitingFor.Load(); err != nil {
		return *err
	}
	if err := svc.consumer.Ready(); err != nil {
		return err
	}
	return svc.poller.Ready()
}
