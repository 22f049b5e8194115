package kafkaio

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/delaybridge/delaybridge/internal/auth"
)

const (
	clientID = "delaybridge"
	// requestTimeout bounds a call whose context has no deadline.
	requestTimeout = 10 * time.Second
	// hedgeAfter is how long one broker may keep a question that any broker
	// can answer before the next is asked as well.
	hedgeAfter = 250 * time.Millisecond
	// idleTimeout is below the broker's ten minutes, yet long enough that a rare
	// delivery does not pay for a handshake.
	idleTimeout = 3 * time.Minute
)

// Config says how to reach a cluster.
type Config struct {
	Brokers []string
	TLS     *tls.Config
	SASL    sasl.Mechanism
}

// Client keeps to the first cluster that answers it. It is safe for concurrent use.
type Client struct {
	// A broker stops reading a connection that it throttles, and a byte rate can
	// make that minutes, so fetches have connections of their own.
	requests, fetches *kafka.Transport
	config            Config
	cluster           *atomic.Pointer[cluster]
	greeted           sync.Map // of weak pointers to connections

	mu         sync.Mutex
	brokers    map[string]*broker
	known      []string // brokers named by the latest metadata
	preferred  string   // the last broker to answer first
	publishers []*Publisher
	throttles  map[ThrottleKind]Throttle
}

// broker is what has been learnt of the broker at one address.
type broker struct {
	offered     atomic.Pointer[Offer]
	noFetchTill atomic.Pointer[time.Time]
	fetchBytes  atomic.Int32 // the most to ask for
}

// NewClient does not connect until the first call.
func NewClient(cfg Config) *Client {
	transport := func() *kafka.Transport {
		return &kafka.Transport{
			ClientID:    clientID,
			Dial:        func(ctx context.Context, _, addr string) (net.Conn, error) { return cfg.openSession(ctx, addr, addr) },
			IdleTimeout: idleTimeout,
			// The transport's own cache is unused, so it asks for no topics.
			MetadataTopics: []string{},
			MetadataTTL:    15 * time.Second,
		}
	}
	return &Client{
		requests: transport(), fetches: transport(), config: cfg, cluster: new(atomic.Pointer[cluster]),
		throttles: make(map[ThrottleKind]Throttle), brokers: make(map[string]*broker),
	}
}

// Close drops the connections. Calls in progress must have been cancelled.
func (c *Client) Close() {
	c.requests.CloseIdleConnections()
	c.fetches.CloseIdleConnections()
	c.mu.Lock()
	publishers := c.publishers
	c.mu.Unlock()
	for _, p := range publishers {
		p.Abort()
	}
}

// At returns a kafka-go client whose every call goes to the broker at addr.
func (c *Client) At(addr string) *kafka.Client {
	return &kafka.Client{Addr: kafka.TCP(addr), Transport: pinned{c}}
}

func (c *Client) broker(addr string) *broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.brokers[addr] == nil {
		c.brokers[addr] = new(broker)
		c.brokers[addr].fetchBytes.Store(maxFetchBytes)
	}
	return c.brokers[addr]
}

// Coordinator returns the address of the broker that manages group.
func (c *Client) Coordinator(ctx context.Context, group string) (string, error) {
	return askAny(ctx, c, func(ctx context.Context, addr string) (string, error) {
		res, err := c.At(addr).FindCoordinator(ctx, &kafka.FindCoordinatorRequest{
			Addr: kafka.TCP(addr), Key: group, KeyType: kafka.CoordinatorKeyTypeConsumer,
		})
		if err == nil {
			err = res.Error
		}
		if err != nil {
			return "", fmt.Errorf("find the coordinator of group %q: %w", group, err)
		}
		return hostPort(res.Coordinator.Host, res.Coordinator.Port), nil
	})
}

func (c *Client) candidates() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var addrs []string
	for _, addr := range slices.Concat([]string{c.preferred}, c.known, c.config.Brokers) {
		if addr != "" && !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// askAny returns the first good answer from any broker, so that a hung one
// costs hedgeAfter and not a whole timeout.
func askAny[T any](ctx context.Context, c *Client, ask func(context.Context, string) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	type answer struct {
		addr  string
		value T
		err   error
	}
	addrs := c.candidates()
	answers := make(chan answer, len(addrs))
	hedge := time.NewTicker(hedgeAfter)
	defer hedge.Stop()

	failure := errors.New("no Kafka broker is configured")
	for asked, failed := 0, 0; failed < len(addrs); {
		if asked < len(addrs) {
			go func(addr string) {
				value, err := ask(ctx, addr)
				answers <- answer{addr, value, err}
			}(addrs[asked])
			asked++
		}
		select {
		case <-hedge.C:
		case a := <-answers:
			if a.err == nil {
				c.mu.Lock()
				c.preferred = a.addr
				c.mu.Unlock()
				return a.value, nil
			}
			if weight(a.err) > weight(failure) || weight(failure) == 0 {
				failure = fmt.Errorf("broker %s: %w", a.addr, a.err)
			}
			failed++
		}
	}
	var none T
	return none, failure
}

// weight ranks failures: a refusal says most, and a broker's silence least.
func weight(err error) int {
	if _, refused := errors.AsType[kafka.Error](err); refused || IsUnsupported(err) || auth.IsError(err) {
		return 2
	}
	if IsOtherCluster(err) {
		return 1
	}
	return 0
}
