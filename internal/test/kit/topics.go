package kit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TopicConfig is a topic's configuration, by Kafka's names.
type TopicConfig map[string]string

// Topic returns a topic name that belongs to this test. It creates nothing.
func (e *Env) Topic(suffix string) string { return e.Name + "-" + suffix }

// CreateTopic creates a topic with the cluster's default replication, waits until it can be used,
// and returns its name.
func (e *Env) CreateTopic(name string, partitions int32, config TopicConfig) string {
	e.t.Helper()
	values := map[string]*string{}
	for key, value := range config {
		values[key] = &value
	}
	Retry(e.t, "topic "+name+" to be created", func(ctx context.Context) error {
		_, err := e.Admin.CreateTopic(ctx, partitions, -1, values, name)
		return err
	})
	Eventually(e.t, "the partitions of "+name, func() bool { return len(e.EndOffsets(name)) == int(partitions) })
	return name
}

// DeleteTopic deletes a topic and waits until it is gone.
func (e *Env) DeleteTopic(name string) {
	e.t.Helper()
	ctx, cancel := patientContext()
	defer cancel()
	_, err := e.Admin.DeleteTopic(ctx, name)
	must(e.t, err, "delete topic %s", name)
	Eventually(e.t, "topic "+name+" to go", func() bool { return !e.HasTopic(name) })
}

// HasTopic reports whether a topic exists.
func (e *Env) HasTopic(name string) bool {
	e.t.Helper()
	var topics []kmsg.MetadataResponseTopic
	Retry(e.t, "the list of topics", func(ctx context.Context) (err error) {
		topics, err = e.topicDetails(ctx)
		return err
	})
	return slices.ContainsFunc(topics, func(topic kmsg.MetadataResponseTopic) bool { return *topic.Topic == name })
}

// topicDetails asks a broker, where kadm might answer from its cache.
func (e *Env) topicDetails(ctx context.Context) ([]kmsg.MetadataResponseTopic, error) {
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, e.Client)
	if err != nil {
		return nil, err
	}
	return response.Topics, nil
}

// EndOffsets returns, by partition, the offset that the topic's next record will get. It waits for
// the topic to exist.
func (e *Env) EndOffsets(topic string) map[int32]int64 {
	e.t.Helper()
	ends := map[int32]int64{}
	Retry(e.t, "the end offsets of "+topic, func(ctx context.Context) error {
		listed, err := e.Admin.ListEndOffsets(ctx, topic)
		if err = errors.Join(err, listed.Error()); err != nil {
			return err
		}
		listed.Each(func(end kadm.ListedOffset) { ends[end.Partition] = end.Offset })
		return nil
	})
	return ends
}

// AwaitCommitted waits until the bridge's group has committed all that is now on the given topics,
// by default the request topics. Every request on them is then stored.
func (e *Env) AwaitCommitted(topics ...string) {
	e.t.Helper()
	if len(topics) == 0 {
		topics = strings.Split(e.Vars["BRIDGE_REQUEST_TOPICS"], ",")
	}
	for _, topic := range topics {
		ends := e.EndOffsets(topic)
		Retry(e.t, "the group to commit "+topic, func(ctx context.Context) error {
			committed, err := e.Admin.FetchOffsets(ctx, e.Vars["BRIDGE_GROUP"])
			if err != nil {
				return err
			}
			for partition, end := range ends {
				if offset, _ := committed.Lookup(topic, partition); offset.At < end {
					return fmt.Errorf("partition %d is at %d of %d", partition, offset.At, end)
				}
			}
			return nil
		})
	}
}

// DeleteRecords does to a partition what retention would, below an offset.
func (e *Env) DeleteRecords(topic string, partition int32, below int64) {
	e.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, partition, below, -1)
	Retry(e.t, "records to be deleted", func(ctx context.Context) error {
		deleted, err := e.Admin.DeleteRecords(ctx, offsets)
		return errors.Join(err, deleted.Error())
	})
}
