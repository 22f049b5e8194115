//go:build linux

package main

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

var exactlyOnce = setup{vars: map[string]string{"BRIDGE_DELIVERY": "exactly-once"}}

// openTransactionalHop returns one plain producer that commits, back to back, whatever has fallen due.
func openTransactionalHop(ctx context.Context, d *loadgen.Deployment) (_ hop, closeIt func(), _ error) {
	topic, err := d.Kafka.Topic(ctx, d.Target)
	if err != nil {
		return nil, nil, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(topic.Leaders[0].Addr), kgo.TransactionalID(d.Target), kgo.ManualFlushing(),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DisableClientMetrics())
	if err != nil {
		return nil, nil, err
	}
	return func(source *hopSource) error {
		for batch := source.workload.NewBatch(); ; {
			if err := source.fill(batch, d.Target); err != nil || len(batch.Messages) == 0 {
				return err
			}
			if err := commit(ctx, client, batch.Messages); err != nil {
				return err
			}
		}
	}, client.Close, nil
}

func commit(ctx context.Context, client *kgo.Client, messages []kafkaio.Message) error {
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	failure, now := kgo.AbortingFirstErrPromise(client), time.Now()
	for _, m := range messages {
		record := &kgo.Record{Topic: m.Topic, Key: m.Key, Value: m.Value, Timestamp: now}
		for _, h := range m.Headers {
			record.Headers = append(record.Headers, kgo.RecordHeader(h))
		}
		client.Produce(ctx, record, failure.Promise())
	}
	if err := errors.Join(client.Flush(ctx), failure.Err()); err != nil {
		return err
	}
	return client.EndTransaction(ctx, kgo.TryCommit)
}
