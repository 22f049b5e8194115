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
	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/events"
	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/journal"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/statetopic"
	"github.com/delaybridge/delaybridge/internal/tracing"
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
	settings settings.Settings
	dev      bool
	kafka    *kafkaio.Client
	store    *delaystore.Store
	metrics  *metrics.Metrics
	log      logging.Logger

	identity *identity.Instance
	state    *statetopic.Topic
	events   *events.Topic
	consumer *consumer.Consumer
	poller   *producer.Poller
	journal  *journal.Journal // nil unless delivery is exactly-once
	admin    *admin.Admin
	// waitingFor is why the consumer has not been started, until it has.
	waitingFor atomic.Pointer[error]
}

// Run serves until ctx ends, and returns nil after a clean shutdown. It waits
// for servers that are down, and fails only on what waiting cannot fix.
func Run(ctx context.Context, s settings.Settings, log *zap.Logger, opts Options) error {
	listener := opts.Listener
	if listener == nil {
		var err error
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.HTTPAddr); err != nil {
			return settings.Invalid("BRIDGE_HTTP_ADDR", fmt.Sprintf("%v; choose a free address of this machine", err))
		}
	}
	svc := &service{settings: s, dev: opts.Dev, kafka: s.NewKafka(), store: delaystore.New(s), metrics: metrics.New(opts.Version), log: logging.New(log)}
	defer svc.kafka.Close()
	defer svc.store.Close()
	svc.identity = identity.New(s, svc.kafka, svc.store, svc.log)
	svc.state = statetopic.New(s, svc.kafka, svc.store, svc.log)
	svc.events = events.New(s, svc.kafka, svc.store, svc.state, svc.metrics, svc.log)
	svc.poller = producer.NewPoller(s, opts.Dev, svc.kafka, svc.store, svc.state, svc.events, svc.metrics, svc.log)
	if tracer := tracing.FromEnvironment(ctx, opts.Version, svc.log); tracer != nil {
		defer tracer.Close()
		svc.poller.UseTracer(tracer)
	}
	svc.consumer = consumer.New(s, svc.kafka, svc.store, svc.state, svc.identity, svc.poller, svc.events, svc.metrics, svc.log)
	svc.admin = admin.New(s, svc.store, svc.kafka)
	svc.waitingFor.Store(&errStarting)
	svc.metrics.Watch(svc.store, svc.ready)
	svc.measureThrottles()

	// HTTP starts first and stops last, so that probes can say what is being
	// waited for, and the last scrape sees the drain.
	stopHTTP := svc.serveHTTP(listener)
	defer stopHTTP()
	log.Info("starting", zap.String("version", opts.Version), zap.String("instance", svc.identity.ID()), zap.Stringer("http", listener.Addr()))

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
	if err := svc.await(ctx, "Kafka", svc.checkVersions); err != nil {
		return err
	}
	if err := svc.identity.Enter(ctx); err != nil {
		return err
	}
	return svc.whilePresent(ctx, svc.work)
}

func (svc *service) work(ctx context.Context) error {
	if err := svc.await(ctx, "Kafka", svc.prepareTopics); err != nil {
		return err
	}
	if err := svc.await(ctx, "Redis", svc.state.Recall); err != nil {
		return err
	}
	if err := svc.await(ctx, "Redis", svc.events.Recall); err != nil {
		return err
	}
	if err := svc.await(ctx, "Kafka", svc.events.Prepare); err != nil {
		return err
	}
	if svc.settings.Delivery == settings.ExactlyOnce {
		if err := svc.await(ctx, "Kafka", svc.prepareJournal); err != nil {
			return err
		}
	}
	svc.identity.RefreshTopics(ctx)
	svc.waitingFor.Store(nil)

	parts, ctx := errgroup.WithContext(ctx)
	// The writers of the state topic and of events stop after the consumer, whose last marks and events they write.
	consuming, consumed := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error { defer consumed(); return svc.consumer.Run(ctx) })
	parts.Go(func() error { return svc.state.Run(consuming) })
	parts.Go(func() error { return svc.events.Run(consuming) })
	parts.Go(func() error { return svc.keepTopics(ctx) })
	if svc.journal != nil {
		parts.Go(func() error { return svc.journal.Keep(ctx) })
	}
	parts.Go(func() error { return svc.watchEviction(ctx) })
	parts.Go(func() error { return svc.watchTransactions(ctx) })
	parts.Go(func() error { return svc.reportThrottles(ctx) })
	parts.Go(func() error {
		svc.admin.ReportActivity(ctx, admin.Process{ID: svc.identity.ID(), Totals: svc.metrics.Totals, Unguarded: svc.poller.Unguarded})
		return nil
	})
	return parts.Wait()
}

// ready says why the bridge cannot consume or deliver, or returns nil.
func (svc *service) ready() error {
	if svc.identity.StandingBy() {
		return nil // or a rolling update would never stop the instances that it waits for
	}
	if err := svc.identity.Waiting(); err != nil {
		return err
	}
	if err := svc.waitingFor.Load(); err != nil {
		return *err
	}
	if err := svc.consumer.Ready(); err != nil {
		return err
	}
	return svc.excuseThrottle(svc.poller.Ready())
}
