package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"weak"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// cluster is a cluster's id, and the broker that gave it.
type cluster struct{ id, addr string }

// OtherClusterError means that a broker is not of the first cluster that answered the client.
type OtherClusterError struct{ first, other cluster }

func (e *OtherClusterError) Error() string {
	return fmt.Sprintf("%s leads to the Kafka cluster %q, and %s led to the Kafka cluster %q", e.other.addr, e.other.id, e.first.addr, e.first.id)
}

// IsOtherCluster reports whether err is or wraps an OtherClusterError.
func IsOtherCluster(err error) bool {
	_, found := errors.AsType[*OtherClusterError](err)
	return found
}

// greet learns a new connection's versions, and refuses it if it leads to another cluster. Once
// for an address would not do: a name can be pointed elsewhere, and a broker restarted as another release.
func (c *Client) greet(addr string, conn io.ReadWriter) error {
	key := weak.Make(conn.(*protocol.Conn))
	if _, done := c.greeted.Load(key); done {
		return nil
	}
	// kafka-go has asked for the versions too, but keeps only what it speaks itself.
	offer, err := askVersions(conn)
	if err != nil {
		return err
	}
	c.broker(addr).offered.Store(&offer)

	var res kmsg.MetadataResponse
	version, err := offer.choose(kmsg.Metadata, needs[kmsg.Metadata].max)
	if err == nil {
		err = converse(conn, new([]byte), &kmsg.MetadataRequest{Version: version, Topics: []kmsg.MetadataRequestTopic{}}, &res)
	}
	if err != nil {
		return err
	}
	if res.ClusterID != nil && *res.ClusterID != "" {
		found := cluster{*res.ClusterID, addr}
		c.cluster.CompareAndSwap(nil, &found)
		if first := c.cluster.Load(); first.id != found.id {
			return &OtherClusterError{*first, found}
		}
	}
	c.greeted.Store(key, true)
	runtime.AddCleanup(conn.(*protocol.Conn), c.greeted.Delete, any(key))
	return nil
}

// reach returns nil if a connection to addr passes its greeting.
func (c *Client) reach(ctx context.Context, addr string) error {
	return c.borrow(ctx, addr, kmsg.ApiVersions, 0, func(io.ReadWriter, int16) error { return nil })
}

// vouchFor is the greeting for a connection of franz-go's, which cannot be asked anything before
// its SASL exchange. A new connection to the same IP address stands in for it.
func (c *Client) vouchFor(ctx context.Context, addr string, conn net.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	probe := NewClient(c.config)
	defer probe.Close()
	probe.cluster = c.cluster
	probe.requests.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return c.config.openSession(ctx, addr, conn.RemoteAddr().String())
	}
	return probe.reach(ctx, addr)
}

// ClusterID returns the name that the cluster gives itself, once one of its brokers has answered anew.
func (c *Client) ClusterID(ctx context.Context) (string, error) {
	if _, err := c.Topics(ctx); err != nil {
		return "", err
	}
	return cmp.Or(c.cluster.Load(), &cluster{}).id, nil
}
