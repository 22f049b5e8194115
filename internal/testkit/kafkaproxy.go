package testkit

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// KafkaProxy puts a Proxy before each broker of a plaintext cluster on 127.0.0.1. It rewrites the
// addresses that brokers advertise, so a client that starts from Brokers never goes round it.
type KafkaProxy struct {
	Nodes []*Proxy // in the order of the brokers given

	t           testing.TB
	heldReplies [kmsg.MaxKey + 1]gate // by API key
}

// NewKafkaProxy starts healthy proxies to brokers, a comma list of the whole cluster.
func NewKafkaProxy(t testing.TB, brokers string) *KafkaProxy {
	t.Helper()
	k := &KafkaProxy{t: t}
	for broker := range strings.SplitSeq(brokers, ",") {
		k.Nodes = append(k.Nodes, newProxy(t, broker, k.newLink))
	}
	k.Heal()
	return k
}

// Brokers is the comma list to give a client.
func (k *KafkaProxy) Brokers() string {
	var addrs []string
	for _, node := range k.Nodes {
		addrs = append(addrs, node.Addr)
	}
	return strings.Join(addrs, ",")
}

// HoldReplies holds the answers to one kind of request, such as kmsg.Produce or kmsg.Fetch. The
// broker still acts on the requests.
func (k *KafkaProxy) HoldReplies(key kmsg.Key) { k.heldReplies[key].shut() }

// AwaitHeldReply waits until HoldReplies is holding an answer of that kind.
func (k *KafkaProxy) AwaitHeldReply(key kmsg.Key) {
	k.t.Helper()
	Eventually(k.t, "a held "+key.Name()+" reply", func() bool { return k.heldReplies[key].waiting.Load() > 0 })
}

// Cut is Proxy.Cut for every broker.
func (k *KafkaProxy) Cut() { k.each((*Proxy).Cut) }

// Refuse is Proxy.Refuse for every broker.
func (k *KafkaProxy) Refuse() { k.each((*Proxy).Refuse) }

// Hang is Proxy.Hang for every broker.
func (k *KafkaProxy) Hang() { k.each((*Proxy).Hang) }

// Heal ends every fault, HoldReplies included.
func (k *KafkaProxy) Heal() {
	for key := range k.heldReplies {
		k.heldReplies[key].open()
	}
	k.each((*Proxy).Heal)
}

func (k *KafkaProxy) each(action func(*Proxy)) {
	for _, node := range k.Nodes {
		action(node)
	}
}

// newLink forwards whole frames. After its length, a request starts with its API key, its version
// and its correlation id; a reply starts with that id.
func (k *KafkaProxy) newLink() (nextRequest, nextReply chunkReader) {
	var keys sync.Map // from correlation id to kmsg.Key
	nextRequest = func(_ context.Context, from io.Reader) ([]byte, error) {
		frame, err := readFrame(from, 8)
		if err == nil {
			keys.Store(string(frame[8:12]), kmsg.Key(binary.BigEndian.Uint16(frame[4:])))
		}
		return frame, err
	}
	nextReply = func(ctx context.Context, from io.Reader) ([]byte, error) {
		frame, err := readFrame(from, 4)
		if err != nil {
			return nil, err
		}
		stored, _ := keys.LoadAndDelete(string(frame[4:8]))
		key, _ := stored.(kmsg.Key)
		// A produce or fetch reply can name a new leader's address too, but only in versions that
		// kafka-go does not speak.
		if key == kmsg.Metadata || key == kmsg.FindCoordinator || key == kmsg.DescribeCluster {
			for _, node := range k.Nodes {
				frame = bytes.ReplaceAll(frame, advertised(node.target), advertised(node.Addr))
			}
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
