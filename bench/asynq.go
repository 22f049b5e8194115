//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const (
	asynqWriters       = 50
	asynqWorkers       = 50
	asynqCheckInterval = 100 * time.Millisecond
	asynqPatience      = 30 * time.Second
	// Asynq stores the type with each task, so a short one is in its favour.
	asynqTaskType = "m"
)

func asynqBurst(ctx context.Context, t *trial) error {
	load, kind := loadgen.Load{Count: t.shrunk(burstCount), Size: valueBytes}, loadKind{asynq: true}
	err := t.estimateIntake(kind, load, func(part loadgen.Load) (took time.Duration, err error) {
		err = t.withAsynq(ctx, func(queue *asynqQueue) error {
			w := loadgen.NewWorkload(part, 0)
			err := queue.enqueue(ctx, w)
			took = time.Since(w.Start)
			return err
		})
		return took, err
	})
	if err != nil {
		return err
	}
	return t.repeat(func() error {
		return t.withLead(kind, load, func(load loadgen.Load) (time.Duration, error) {
			var report loadgen.Report
			err := t.withAsynq(ctx, func(queue *asynqQueue) (err error) {
				m := newMeter(queue.redis, queue.finished)
				if report, err = queue.run(ctx, load, m.observer(ctx, nil)); err != nil || m.err != nil {
					return errors.Join(err, m.err)
				}
				return t.addBurst(m, report)
			})
			return report.Intake, err
		})
	})
}

// asynqQueue is an Asynq queue of its own.
type asynqQueue struct {
	name   string
	redis  *rig.Redis
	client *redis.Client
}

func (t *trial) withAsynq(ctx context.Context, use func(*asynqQueue) error) error {
	server, err := t.openRedis(ctx, setup{})
	if err != nil {
		return err
	}
	defer server.Close()
	options, err := redis.ParseURL(server.URL)
	if err != nil {
		return err
	}
	// With the default pool, writers and workers would wait for connections.
	options.PoolSize = asynqWriters + asynqWorkers
	// The name is in every task's key, so it is as long as "default".
	queue := &asynqQueue{name: fmt.Sprintf("%07x", rand.IntN(1<<28)), redis: server, client: redis.NewClient(options)}
	defer queue.client.Close()
	return errors.Join(use(queue),
		server.Forget(ctx, "asynq:{"+queue.name+"}:*"),
		queue.client.SRem(context.WithoutCancel(ctx), "asynq:queues", queue.name).Err())
}

// run passes the same stages, and is audited by the same code, as a run of the bridge.
func (q *asynqQueue) run(ctx context.Context, load loadgen.Load, observer loadgen.Observer) (loadgen.Report, error) {
	observer.Reach(loadgen.Began)
	w := loadgen.NewWorkload(load, 0)
	// Asynq keeps due times in whole seconds, and would deliver early at any other.
	w.Delay = w.FirstDue().Truncate(time.Second).Add(time.Second).Sub(w.Start)
	audit := loadgen.NewAudit(w)

	server := asynq.NewServerFromRedisClient(q.client, asynq.Config{
		Concurrency: asynqWorkers, Queues: map[string]int{q.name: 1}, LogLevel: asynq.WarnLevel,
		TaskCheckInterval: asynqCheckInterval, DelayedTaskCheckInterval: asynqCheckInterval,
	})
	err := server.Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		id, _ := asynq.GetTaskID(ctx) // a task with none counts as lost
		audit.Arrive([]byte(id), task.Payload()[:loadgen.NameBytes], task.Payload()[loadgen.NameBytes:], time.Now())
		return nil
	}))
	if err != nil {
		return loadgen.Report{}, err
	}
	defer server.Shutdown()

	if err := q.enqueue(ctx, w); err != nil {
		return loadgen.Report{}, err
	}
	stored := time.Now()
	if stored.After(w.FirstDue()) {
		return loadgen.Report{Intake: stored.Sub(w.Start)}, errOverlapped // draining it would only waste time
	}
	observer.Reach(loadgen.Stored)
	backoff.Sleep(ctx, time.Until(w.FirstDue()))
	observer.Reach(loadgen.Due)
	if err := audit.Await(ctx, 0, asynqPatience); err != nil {
		return loadgen.Report{}, err
	}
	observer.Reach(loadgen.Drained)
	err = audit.Settle(ctx, 0)
	return audit.Report(stored), err
}

func (q *asynqQueue) finished(ctx context.Context) (bool, error) {
	active, err := q.client.LLen(ctx, "asynq:{"+q.name+"}:active").Result()
	return active == 0, err
}

func (q *asynqQueue) enqueue(ctx context.Context, w *loadgen.Workload) error {
	client := asynq.NewClientFromRedisClient(q.client)
	var taken atomic.Int64
	writers, ctx := errgroup.WithContext(ctx)
	for range asynqWriters {
		writers.Go(func() error {
			var id, payload []byte
			for n := int(taken.Add(1)) - 1; n < w.Count; n = int(taken.Add(1)) - 1 {
				id, payload = w.AppendID(id[:0], n), append(w.AppendKey(payload[:0], n), w.Value(n)...)
				_, err := client.EnqueueContext(ctx, asynq.NewTask(asynqTaskType, payload),
					asynq.Queue(q.name), asynq.TaskID(string(id)), asynq.ProcessAt(w.Due(n)))
				if err != nil {
					return fmt.Errorf("enqueue a task in Asynq: %w", err)
				}
			}
			return nil
		})
	}
	return writers.Wait()
}
