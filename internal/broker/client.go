// Package broker talks to Kafka. It keeps kafka-go's connections, TLS, SASL
// and admin calls, but chooses the broker for each request itself, because
// kafka-go routes by a metadata cache that no error ever refreshes.
package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
)

const (
	clientID = "delaybridge"
	// requestTimeout bounds a call whose context has no deadline.
	requestTimeout = 10 * time.Second
	// hedgeAfter is how long one broker may keep a question that any broker
	// can answer before the next is asked as well.
	hedgeAfter = 250 * time.Millisecond
)

// Config says how to reach a cluster.
type Config struct {
	Brokers []string
	TLS     *tls.Config
	SASL    sasl.Mechanism
}

// Client is safe for concurrent use.
type Client struct {
	transport *kafka.Transport
	seeds     []string

	mu        sync.Mutex
	known     []string // brokers named by the latest metadata
	preferred string   // the last broker to answer first
}

// NewClient does not connect until the first call.
func NewClient(cfg Config) *Client {
	return &Client{
		seeds: cfg.Brokers,
		transport: &kafka.Transport{
			ClientID: clientID,
			TLS:      cfg.TLS,
			SASL:     cfg.SASL,
			// Below the broker's ten minutes, yet long enough that a rare
			// delivery does not pay for a handshake.
			IdleTimeout: 3 * time.Minute,
			// The transport's own cache is unused, so it asks for no topics.
			MetadataTopics: []string{},
			MetadataTTL:    15 * time.Second,
		},
	}
}

// Close drops the connections. Calls in progress must have been cancelled.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// At returns a kafka-go client whose every call goes to the broker at addr.
func (c *Client) At(addr string) *kafka.Client {
	return &kafka.Client{Addr: kafka.TCP(addr), Transport: pinned{c.transport}}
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
	for _, addr := range slices.Concat([]string{c.preferred}, c.known, c.seeds) {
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
			// Kafka's own refusal says more than another broker's silence.
			if _, refused := errors.AsType[kafka.Error](failure); !refused {
				failure = fmt.Errorf("broker %s: %w", a.addr, a.err)
			}
			failed++
		}
	}
	var none T
	return none, failure
}
