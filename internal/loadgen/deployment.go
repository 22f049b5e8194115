package loadgen

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	targetPartitions = 4
	cleanUpTimeout   = 2 * time.Minute
)

// Deployment is a running bridge, seen from outside. Its Redis is only read.
type Deployment struct {
	Kafka  *kafkaio.Client
	Store  *delaystore.Store
	Target string
	// Patience is how long a run may make no progress before it is given up.
	Patience time.Duration

	requests   kafkaio.Topic
	ownsTarget bool
	clock      Clock
	// unwatched is why Redis cannot tell when requests are stored, if it cannot.
	unwatched error
}

// Open connects, and creates a target topic of its own unless one is named.
func Open(ctx context.Context, s settings.Settings, target string, patience time.Duration) (*Deployment, error) {
	client := s.NewKafka()
	d := &Deployment{
		Kafka: client, Store: delaystore.New(s),
		Target: target, Patience: patience,
	}
	var err error
	if d.requests, err = client.Topic(ctx, s.RequestTopics[0]); err == nil {
		err = d.prepareTarget(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close(ctx))
	}
	return d, nil
}

func (d *Deployment) prepareTarget(ctx context.Context) error {
	if d.Target != "" {
		_, err := d.Kafka.Topic(ctx, d.Target)
		return err
	}
	d.Target = fmt.Sprintf("bridge-bench-%08x", rand.Uint32())
	if err := d.Kafka.CreateTopic(ctx, d.Target, targetPartitions, nil); err != nil {
		return fmt.Errorf("%w\nName an existing topic with --target", err)
	}
	d.ownsTarget = true
	return nil
}

// Close deletes the target topic if Open made it, even if ctx has ended.
func (d *Deployment) Close(ctx context.Context) error {
	defer d.Kafka.Close()
	defer d.Store.Close()
	if !d.ownsTarget {
		return nil
	}
	return d.DeleteTopics(ctx, d.Target)
}

// DeleteTopics works even if ctx has ended.
func (d *Deployment) DeleteTopics(ctx context.Context, names ...string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
	defer cancel()
	// Under ZooKeeper only the controller deletes topics; under KRaft the one named forwards it.
	cluster, err := d.Kafka.At(d.requests.Leaders[0].Addr).Metadata(ctx, &kafka.MetadataRequest{Topics: names})
	var res *kafka.DeleteTopicsResponse
	if err == nil {
		controller := net.JoinHostPort(cluster.Controller.Host, strconv.Itoa(cluster.Controller.Port))
		res, err = d.Kafka.At(controller).DeleteTopics(ctx, &kafka.DeleteTopicsRequest{Topics: names})
	}
	for i := 0; err == nil && i < len(names); i++ {
		err = res.Errors[names[i]]
	}
	if err != nil {
		return fmt.Errorf("delete topics %q: %w", names, err)
	}
	return nil
}

// Listen passes the target's records from the given offsets on to the audit, until stop is called.
func (d *Deployment) Listen(ctx context.Context, audit *Audit, offsets []int64) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		// TargetEnds has shown that the topic can be read, and whatever is not read counts as lost.
		_ = d.Kafka.Follow(ctx, d.Target, offsets, func(_ int32, r *kafkaio.Record) bool {
			for _, header := range r.Headers {
				if header.Key == delay.HeaderDelayedID {
					audit.Arrive(header.Value, r.Key, r.Value, d.clock.Now())
					break
				}
			}
			return true
		}, nil)
	}()
	return func() { cancel(); <-stopped }
}

// TargetEnds returns the offsets to Listen from. It waits for a new topic to get its leaders.
func (d *Deployment) TargetEnds(ctx context.Context) ([]int64, error) {
	for giveUp := time.Now().Add(d.Patience); ; {
		var offsets []int64
		topic, err := d.Kafka.Topic(ctx, d.Target)
		if err == nil {
			offsets, err = d.Kafka.Offsets(ctx, topic, kafkaio.LogEnd)
		}
		if err == nil || time.Now().After(giveUp) || !backoff.Sleep(ctx, 20*time.Millisecond) {
			return offsets, err
		}
	}
}

// NewProducer returns a publisher with connections of its own, as each of a load's producers
// has, and ready to write. The caller aborts it when done.
func (d *Deployment) NewProducer(ctx context.Context) *kafkaio.Publisher {
	publisher := d.Kafka.NewPublisher(kafkaio.PublisherOptions{})
	publisher.Connect(ctx)
	return publisher
}
