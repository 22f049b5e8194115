package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	kgosasl "github.com/twmb/franz-go/pkg/sasl"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

var producerCodecs = map[kafka.Compression]kgo.CompressionCodec{
	kafka.Gzip: kgo.GzipCompression(), kafka.Snappy: kgo.SnappyCompression(), kafka.Lz4: kgo.Lz4Compression(), kafka.Zstd: kgo.ZstdCompression(),
}

// kafkaProducer is franz-go's client, which is idempotent, obeys throttles and
// negotiates versions.
type kafkaProducer struct {
	*kgo.Client
	kafka    *Client
	mayWrite func() bool
	life     context.Context
	end      context.CancelFunc
	closing  sync.Once
	// buffering keeps a batch's start from being sent, and failing, before its end is buffered and can fail with it.
	buffering sync.Mutex
	// unanswered counts the produce requests whose connections broke.
	unanswered atomic.Int64
}

func newProducer(c *Client, options PublisherOptions, more ...kgo.Opt) (*kafkaProducer, error) {
	p := &kafkaProducer{kafka: c, mayWrite: options.MayWrite}
	p.life, p.end = context.WithCancel(context.Background())
	// Retries have no limit. A batch that was given up and sent again would be a duplicate, if an acknowledgement was lost and then the leader changed.
	settings := []kgo.Opt{
		kgo.SeedBrokers(c.config.Brokers...), kgo.ClientID(clientID), kgo.Dialer(p.dial), kgo.WithHooks(p), kgo.DisableClientMetrics(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(producerCodecs[options.Compression], kgo.NoCompression()),
		// Callers bound their batches and their memory, and must never be blocked.
		kgo.ProducerBatchMaxBytes(2 * MaxRecordBytes), kgo.MaxBufferedRecords(1 << 30),
		kgo.RetryBackoffFn(func(failures int) time.Duration { return min(backoff.After(failures), 200*time.Millisecond) }),
		kgo.MetadataMinAge(doubtedRouteLife),
		kgo.RequestTimeoutOverhead(lookupTimeout),
		kgo.ConnIdleTimeout(idleTimeout),
	}
	if c.config.SASL != nil {
		settings = append(settings, kgo.SASL(saslMechanism{c.config.SASL}))
	}
	client, err := kgo.NewClient(append(settings, more...)...)
	if err != nil {
		return nil, err
	}
	p.Client = client
	return p, nil
}

func (p *kafkaProducer) close() {
	p.end()
	p.closing.Do(p.Close)
}

// OnBrokerThrottle implements kgo.HookBrokerThrottle.
func (p *kafkaProducer) OnBrokerThrottle(_ kgo.BrokerMetadata, pause time.Duration, _ bool) {
	p.kafka.NoteThrottle(ThrottleProduce, pause)
}

// OnBrokerE2E implements kgo.HookBrokerE2E.
func (p *kafkaProducer) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, e2e kgo.BrokerE2E) {
	if key == kmsg.Produce.Int16() && e2e.BytesWritten > 0 && e2e.Err() != nil {
		p.unanswered.Add(1)
	}
}

func (p *kafkaProducer) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := p.kafka.config.connect(ctx, addr, addr)
	if err != nil {
		return nil, err
	}
	if err := p.kafka.vouchFor(ctx, addr, conn); err != nil {
		_ = conn.Close()
		// As for a broker that is down, the client then tries the others and keeps its records.
		return nil, &net.OpError{Op: "dial", Net: network, Err: errors.New(err.Error())}
	}
	return gatedConn{conn, p}, nil
}

// gatedConn asks for leave at the last moment: the process may have been frozen since the records were buffered.
type gatedConn struct {
	net.Conn
	producer *kafkaProducer
}

func (c gatedConn) Write(request []byte) (int, error) {
	p := c.producer
	p.buffering.Lock()
	p.buffering.Unlock() //nolint:staticcheck // it only waits for the holder
	for p.life.Err() == nil {
		if p.mayWrite == nil || p.mayWrite() {
			return c.Conn.Write(request)
		}
		backoff.Sleep(p.life, 5*time.Millisecond)
	}
	return 0, net.ErrClosed
}

// explain puts the client's error in kafka-go's terms, for Judge. It drops a broker's own words, which may quote a signed login.
func explain(err error) error {
	code, fromBroker := errors.AsType[*kerr.Error](err)
	switch {
	case errors.Is(err, kgo.ErrClientClosed), errors.Is(err, context.DeadlineExceeded):
		return ErrUnanswered
	case !fromBroker:
		return err
	case code == kerr.UnknownTopicOrPartition, code == kerr.UnknownTopicID:
		// A broker says this of a partition that has only moved. Metadata will tell.
		return errors.New("the broker does not have the partition")
	case code == kerr.ClusterAuthorizationFailed:
		// This is the answer to a producer that may not have an id.
		return fmt.Errorf("grant Write on the topic and, before Kafka 2.8, IdempotentWrite on the cluster: %w", kafka.TopicAuthorizationFailed)
	case code == kerr.InvalidRecord:
		return fmt.Errorf("%w (a compacted topic refuses a record with no key)", kafka.InvalidRecord)
	}
	return kafka.Error(code.Code)
}

// saslMechanism lends kafka-go's mechanisms to franz-go, so that the settings make only one kind.
type saslMechanism struct{ sasl.Mechanism }

func (m saslMechanism) Authenticate(ctx context.Context, addr string) (kgosasl.Session, []byte, error) {
	machine, first, err := m.Start(forBroker(ctx, addr))
	return saslSession(func(challenge []byte) (bool, []byte, error) { return machine.Next(ctx, challenge) }), first, err
}

type saslSession func(challenge []byte) (done bool, response []byte, err error)

func (s saslSession) Challenge(challenge []byte) (bool, []byte, error) { return s(challenge) }
