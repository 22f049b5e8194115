package statetopic

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// view is the control partition, as far as it has been read.
type view struct {
	topic kafkaio.Topic
	next  int64
	// values has the last value of each key that this release knows.
	values    map[string][]byte
	snapshots map[string]Manifest // by key
	policies  shard.Policies
	// format is the highest that was met.
	format int
}

// catchUp reads on to the end, or from the start if the log is another one.
func (v *view) catchUp(ctx context.Context, client *kafkaio.Client, name string) error {
	topic, err := client.Topic(ctx, name)
	if err != nil {
		*v = view{}
		return err
	}
	if v.values == nil || v.topic.Name != name || v.topic.ID != topic.ID {
		leader, err := topic.Leader(controlPartition)
		if err != nil {
			return err
		}
		start, err := client.Offset(ctx, leader.Addr, name, controlPartition, kafkaio.LogStart)
		if err != nil {
			return err
		}
		*v = view{next: start, values: make(map[string][]byte), snapshots: make(map[string]Manifest), policies: make(shard.Policies)}
	}
	v.topic = topic
	v.next, err = client.ReadRange(ctx, topic, controlPartition, v.next, math.MaxInt64, func(r *kafkaio.Record) bool {
		v.take(r)
		return true
	})
	if errors.Is(err, kafka.OffsetOutOfRange) {
		*v = view{}
	}
	return err
}

func (v *view) take(r *kafkaio.Record) {
	// Every delivery has headers, so no request can forge a record through another deployment.
	if len(r.Headers) > 0 {
		return
	}
	key := string(r.Key)
	if m, isManifest := parseManifest(key, r.Value, r.Offset); isManifest && r.Value != nil {
		v.snapshots[key] = m
	} else if isManifest {
		delete(v.snapshots, key)
	}
	format, body, ours := unwrap(r.Value)
	if target, isPolicy := strings.CutPrefix(key, policyPrefix); isPolicy {
		var policy shard.Policy
		if delete(v.policies, target); ours && json.Unmarshal(body, &policy) == nil {
			v.policies[target] = policy
		}
	}
	if !ours {
		delete(v.values, key) // as compaction will
		return
	}
	if v.format = max(v.format, format); key == ownerKey || strings.HasPrefix(key, markPrefix) {
		v.values[key] = bytes.Clone(r.Value)
	}
}

func (v *view) decode(key string, into any) bool {
	_, body, ok := unwrap(v.values[key])
	return ok && json.Unmarshal(body, into) == nil
}

// group is the owner's, or empty. Every format spells it alike, so that another deployment's upgrade stops nobody.
func (v *view) group() string {
	var o owner
	v.decode(ownerKey, &o)
	return o.Group
}

func (v *view) checkFormat() error {
	if v.format > entry.Format {
		return fmt.Errorf("the state topic %q has format %d and this release reads format %d: %w", v.topic.Name, v.format, entry.Format, entry.ErrNewerFormat)
	}
	return nil
}

// marks returns only a deployment's own. Trusting another's would lose the messages that they cover.
func (v *view) marks(group, namespace string) (map[entry.Source]Mark, error) {
	if v.group() != group {
		return nil, nil
	}
	if err := v.checkFormat(); err != nil {
		return nil, err
	}
	marks := make(map[entry.Source]Mark)
	for key := range v.values {
		var m signedMark
		text, isMark := strings.CutPrefix(key, markPrefix)
		source, err := entry.ParseSource(text)
		if isMark && err == nil && v.decode(key, &m) && m.Group == group && m.Namespace == namespace {
			marks[source] = m.Mark
		}
	}
	return marks, nil
}
