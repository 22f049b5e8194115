package kit

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

// stateRecord is in every value of the state topic's control partition.
const stateRecord = "\n{\"group\":"

// KafkaProxy puts a Proxy before each broker of a plaintext cluster on 127.0.0.1. It rewrites the
// addresses that brokers advertise, so a client that starts from Brokers never goes round it.
type KafkaProxy struct {
	Proxies // in the order of the brokers given

	t                         testing.TB
	heldRequests, heldReplies [kmsg.MaxKey + 1]gate // by API key
	rewrites                  rewrites
}

// NewKafkaProxy starts healthy proxies to brokers, a comma list of the whole cluster.
func NewKafkaProxy(t testing.TB, brokers string) *KafkaProxy {
	t.Helper()
	k := &KafkaProxy{t: t}
	for broker := range strings.SplitSeq(brokers, ",") {
		k.Proxies = append(k.Proxies, newProxy(t, broker, k.newLink))
	}
	k.Heal()
	return k
}

// Brokers is the comma list to give a client.
func (k *KafkaProxy) Brokers() string { return k.Addrs() }

// HoldReplies holds the answers to one kind of request, such as kmsg.Produce or kmsg.Fetch. The
// broker still acts on the requests. Writes to the state topic pass, so a held Produce is a delivery.
func (k *KafkaProxy) HoldReplies(key kmsg.Key) { k.heldReplies[key].shut() }

// HoldRequests keeps some kinds of request from the broker.
func (k *KafkaProxy) HoldRequests(keys ...kmsg.Key) {
	for _, key := range keys {
		k.heldRequests[key].shut()
	}
}

// AwaitHeldReply waits until HoldReplies is holding an answer of that kind.
func (k *KafkaProxy) AwaitHeldReply(key kmsg.Key) {
	k.t.Helper()
	Eventually(k.t, "a held "+key.Name()+" reply", func() bool { return k.heldReplies[key].waiting.Load() > 0 })
}

// Heal ends every fault, HoldRequests and HoldReplies included.
func (k *KafkaProxy) Heal() {
	for key := range k.heldReplies {
		k.heldRequests[key].open()
		k.heldReplies[key].open()
	}
	k.Proxies.Heal()
}

// newLink forwards whole frames. After its length, a request starts with its API key, its version
// and its correlation id; a reply starts with that id.
func (k *KafkaProxy) newLink() (nextRequest, nextReply chunkReader) {
	type request struct {
		key     kmsg.Key
		version int16
		state   bool // it writes to the state topic
	}
	var requests sync.Map // by correlation id
	var mutedUntil atomic.Int64
	nextRequest = func(ctx context.Context, from io.Reader) ([]byte, error) {
		frame, err := readFrame(from, 8)
		if err != nil {
			return nil, err
		}
		sent := request{kmsg.Key(binary.BigEndian.Uint16(frame[4:])), int16(binary.BigEndian.Uint16(frame[6:])), bytes.Contains(frame, []byte(stateRecord))}
		requests.Store(string(frame[8:12]), sent)
		if muted := time.Until(time.UnixMilli(mutedUntil.Load())); muted > 0 {
			backoff.Sleep(ctx, muted)
		}
		if err := k.heldRequests[sent.key].pass(ctx); err != nil {
			return nil, err
		}
		return frame, k.rewrites.admit(sent.key, sent.version)
	}
	nextReply = func(ctx context.Context, from io.Reader) ([]byte, error) {
		frame, err := readFrame(from, 4)
		if err != nil {
			return nil, err
		}
		stored, _ := requests.LoadAndDelete(string(frame[4:8]))
		sent, _ := stored.(request)
		key := sent.key
		frame, throttle := k.rewrites.apply(frame, key, sent.version)
		mutedUntil.Store(time.Now().Add(throttle).UnixMilli())
		// A produce reply can name a new leader's address too.
		if key == kmsg.Metadata || key == kmsg.FindCoordinator || key == kmsg.DescribeCluster || key == kmsg.Produce {
			for _, node := range k.Proxies {
				frame = bytes.ReplaceAll(frame, advertised(node.target), advertised(node.Addr))
			}
		}
		if sent.state {
			return frame, nil
		}
		return frame, k.heldReplies[key].pass(ctx)
	}
	return nextRequest, nextReply
}

// advertised is an address as every version of the protocol spells it: the host, then the port.
func advertised(addr string) []byte {
	parsed := netip.MustParseAddrPort(addr)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

// readFrame returns a frame with its length prefix.
func readFrame(from io.Reader, leastSize uint32) ([]byte, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(from, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size < leastSize || size > 1<<28 {
		return nil, errors.New("not a Kafka frame")
	}
	frame := make([]byte, len(prefix)+int(size))
	copy(frame, prefix[:])
	_, err := io.ReadFull(from, frame[len(prefix):])
	return frame, err
}
