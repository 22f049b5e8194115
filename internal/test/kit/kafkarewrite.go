package kit

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Versions is the highest version that a broker offers of each request. Of one that is left out it
// offers what the real broker does, and of one at NoVersion nothing.
type Versions map[kmsg.Key]int16

// NoVersion stands for a request that a broker does not serve.
const NoVersion = -1

// rewrites are the ways in which a KafkaProxy passes for another broker.
type rewrites struct {
	mu       sync.Mutex
	versions Versions
	edits    map[kmsg.Key]func(kmsg.Response)
	refused  []string
}

// Offer cuts the present connections, as a restart would. From then on the brokers offer no more
// than versions, and close the connection on any other request. Nil lifts the limit.
func (k *KafkaProxy) Offer(versions Versions) {
	k.rewrites.mu.Lock()
	k.rewrites.versions = versions
	k.rewrites.mu.Unlock()
	k.Rewrite(kmsg.ApiVersions, func(reply kmsg.Response) {
		res := reply.(*kmsg.ApiVersionsResponse)
		if versions.exclude(kmsg.Produce, 12) {
			res.FinalizedFeatures = nil // or a client would use Kafka 4's transactions
		}
		for i := range res.ApiKeys {
			if key := &res.ApiKeys[i]; versions.exclude(kmsg.Key(key.ApiKey), key.MaxVersion) {
				key.MaxVersion = versions[kmsg.Key(key.ApiKey)]
				key.MinVersion = min(key.MinVersion, key.MaxVersion)
			}
		}
		res.ApiKeys = slices.DeleteFunc(res.ApiKeys, func(key kmsg.ApiVersionsResponseApiKey) bool { return key.MaxVersion == NoVersion })
	})
	k.Cut()
}

// Unoffered lists the requests on which Offer has closed a connection.
func (k *KafkaProxy) Unoffered() []string {
	k.rewrites.mu.Lock()
	defer k.rewrites.mu.Unlock()
	return slices.Clone(k.rewrites.refused)
}

// Rewrite has edit change each reply of one kind, until it is called with nil. Where that gives a
// reply a throttle, the connection is not read for so long, as with a broker's quota.
func (k *KafkaProxy) Rewrite(key kmsg.Key, edit func(kmsg.Response)) {
	k.rewrites.mu.Lock()
	defer k.rewrites.mu.Unlock()
	if k.rewrites.edits == nil {
		k.rewrites.edits = make(map[kmsg.Key]func(kmsg.Response))
	}
	k.rewrites.edits[key] = edit
}

func (v Versions) exclude(key kmsg.Key, version int16) bool {
	most, limited := v[key]
	return limited && version > most
}

func (r *rewrites) admit(key kmsg.Key, version int16) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.versions.exclude(key, version) {
		r.refused = append(r.refused, fmt.Sprint(key.Name(), " ", version))
		return fmt.Errorf("%s %d is not offered", key.Name(), version)
	}
	return nil
}

// apply returns a reply's frame as edited, and the throttle in it.
func (r *rewrites) apply(frame []byte, key kmsg.Key, version int16) (edited []byte, throttle time.Duration) {
	r.mu.Lock()
	edit := r.edits[key]
	r.mu.Unlock()
	if edit == nil {
		return frame, 0
	}
	res, body := key.Response(), kbin.Reader{Src: frame[8:]}
	res.SetVersion(version)
	if res.IsFlexible() && key != kmsg.ApiVersions {
		kmsg.SkipTags(&body)
	}
	header := slices.Clone(frame[:len(frame)-len(body.Src)])
	if res.ReadFrom(body.Src) != nil {
		return frame, 0 // a broker refuses a version of ApiVersions in the oldest one
	}
	edit(res)
	if throttled, ok := res.(kmsg.ThrottleResponse); ok {
		millis, _ := throttled.Throttle()
		throttle = time.Duration(millis) * time.Millisecond
	}
	edited = res.AppendTo(header)
	binary.BigEndian.PutUint32(edited, uint32(len(edited)-4))
	return edited, throttle
}
