package kit

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Delivery is a record that a Collector has read.
type Delivery struct {
	*kgo.Record
	Seen time.Time // when the collector got it
}

// Header returns the last value of a header, or "" if there is none.
func (d Delivery) Header(name string) string {
	for _, header := range slices.Backward(d.Headers) {
		if header.Key == name {
			return string(header.Value)
		}
	}
	return ""
}

// Due is delayed-due, or the epoch if that is missing.
func (d Delivery) Due() time.Time {
	millis, _ := strconv.ParseInt(d.Header("delayed-due"), 10, 64)
	return time.UnixMilli(millis)
}

// Run is delayed-run, or 0 if that is missing.
func (d Delivery) Run() int {
	run, _ := strconv.Atoi(d.Header("delayed-run"))
	return run
}

// Values returns the values of the deliveries, as text.
func Values(deliveries []Delivery) []string {
	values := make([]string, len(deliveries))
	for i, delivery := range deliveries {
		values[i] = string(delivery.Value)
	}
	return values
}

// Collector reads a topic from its start and keeps every committed record, in the order read.
type Collector struct {
	env   *Env
	topic string

	mu         sync.Mutex
	deliveries []Delivery
	next       map[int32]int64 // by partition, the offset after the last one read
}

// Collect starts reading a topic, which need not exist yet.
func (e *Env) Collect(topic string) *Collector {
	e.t.Helper()
	c := &Collector{env: e, topic: topic, next: map[int32]int64{}}
	client := e.NewClient(
		kgo.ConsumeTopics(topic),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // so that All can reach the end of a topic with transactions
		kgo.MetadataMaxAge(time.Second),
	)
	ctx, cancel := context.WithCancel(context.Background())
	var reading sync.WaitGroup
	reading.Go(func() {
		for ctx.Err() == nil {
			c.keep(client.PollFetches(ctx))
		}
	})
	e.t.Cleanup(func() {
		cancel()
		reading.Wait()
	})
	return c
}

func (c *Collector) keep(fetches kgo.Fetches) {
	seen := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	fetches.EachRecord(func(record *kgo.Record) {
		c.next[record.Partition] = record.Offset + 1
		if !record.Attrs.IsControl() {
			c.deliveries = append(c.deliveries, Delivery{Record: record, Seen: seen})
		}
	})
}

// SoFar returns what has been read until now. The caller must not change it.
func (c *Collector) SoFar() []Delivery {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.deliveries)
}

// Await waits for at least count records, and returns all that have been read.
func (c *Collector) Await(count int) []Delivery {
	c.env.t.Helper()
	if !poll(func() bool { return len(c.SoFar()) >= count }) {
		c.env.t.Fatalf("timed out with %d of %d records on %s", len(c.SoFar()), count, c.topic)
	}
	return c.SoFar()
}

// AwaitValue waits for a record with the given value, and returns the first.
func (c *Collector) AwaitValue(value string) Delivery {
	c.env.t.Helper()
	index := -1
	Eventually(c.env.t, strconv.Quote(value)+" on "+c.topic, func() bool {
		index = slices.IndexFunc(c.SoFar(), func(d Delivery) bool { return string(d.Value) == value })
		return index >= 0
	})
	return c.SoFar()[index]
}

// All reads to the topic's present end and returns everything. Use it to show that nothing more
// was delivered, once nothing more can be.
func (c *Collector) All() []Delivery {
	c.env.t.Helper()
	for partition, end := range c.env.EndOffsets(c.topic) {
		Eventually(c.env.t, "the end of "+c.topic, func() bool {
			c.mu.Lock()
			defer c.mu.Unlock()
			return c.next[partition] >= end
		})
	}
	return c.SoFar()
}
