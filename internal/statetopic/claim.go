package statetopic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	cleanupPolicy    = "cleanup.policy"
	segmentMs        = "segment.ms"
	maxSegmentMillis = 1 << 40 // within a time.Duration
	nameAnother      = "Name another in BRIDGE_STATE_TOPIC."
)

// offError is a cause that lasts until somebody fixes it.
type offError struct{ cause, fix string }

func (e *offError) Error() string { return e.cause }

func off(fix, format string, args ...any) error { return &offError{fmt.Sprintf(format, args...), fix} }

// claimer makes the topic the deployment's, and holds what it has read of it.
type claimer struct {
	*Topic
	publisher *kafkaio.Publisher
	// mayRename lets it replace the owner after the group was renamed. Only an instance may, since
	// nothing has checked a command's group.
	mayRename bool
	view      view

	segmentLasts time.Duration
	checkedAt    time.Time // the topic's settings
}

// Claim makes the topic this deployment's now, for an instance that cannot do without it, and returns its name.
// If that will not work until somebody fixes it, it also returns the cause and the fix.
func (t *Topic) Claim(ctx context.Context) (name, cause, fix string, err error) {
	c := &claimer{Topic: t, publisher: t.snapshotPublisher, mayRename: true}
	if name, err = c.name(ctx); err == nil {
		err = c.claim(ctx, name)
	}
	if lasting := explain(name, err); lasting != nil {
		cause, fix = lasting.cause, lasting.fix
	}
	return name, cause, fix, err
}

// claim returns nil once the topic exists, is fit for use and is this deployment's, and is read to its end.
func (c *claimer) claim(ctx context.Context, name string) error {
	s := c.settings
	if s.CarriesRequests(name) {
		return off(nameAnother, "%s has another role", name)
	}
	err := c.view.catchUp(ctx, c.kafka, name)
	if errors.Is(err, kafka.UnknownTopicOrPartition) {
		if err = c.create(ctx, name); err == nil {
			err = c.view.catchUp(ctx, c.kafka, name)
		}
	}
	if err == nil {
		err = c.checkOwner(ctx)
	}
	if err == nil && (!c.On() || c.view.group() != s.Group || time.Since(c.checkedAt) >= checkInterval) {
		err = c.checkSettings(ctx)
	}
	if group := c.view.group(); err == nil && (group == "" || group != s.Group && c.mayRename) {
		err = c.writeOwner(ctx)
	}
	if err == nil {
		c.known.Store(&delaystore.StateTopic{Name: name, Group: c.view.group()})
	}
	return err
}

// open claims the topic for an operator, which an instance that has only just started has yet to do.
func (c *claimer) open(ctx context.Context, purpose string) error {
	noted, err := c.store.StateTopic(ctx)
	if err == nil {
		err = c.Recall(ctx)
	}
	if err != nil {
		return err
	}
	cause := &offError{noted.Off, noted.Fix} // the instances may have fewer rights than this process
	for failures := 1; noted.Off == ""; failures++ {
		name, err := c.name(ctx)
		if err == nil {
			err = c.claim(ctx, name)
		}
		if cause = explain(name, err); cause != nil {
			break
		}
		// A new topic has no leader for a moment.
		if err == nil || failures > quietFailures || !backoff.Sleep(ctx, backoff.After(failures)) {
			return err
		}
	}
	return fmt.Errorf("%w, so nothing could %s: %s. %s", ErrOff, purpose, cause.cause, cause.fix)
}

func (c *claimer) create(ctx context.Context, name string) error {
	// Compaction leaves the newest segment alone, and by default that takes a week or a gigabyte.
	created, err := c.kafka.CreateReplicatedTopic(ctx, name, partitions, map[string]string{
		cleanupPolicy: "compact", segmentMs: "600000", "min.cleanable.dirty.ratio": "0.1", "max.compaction.lag.ms": "3600000",
		"delete.retention.ms": "3600000",
	})
	if kafkaio.RefusesConfig(err) {
		// Hosted clusters keep such settings to themselves.
		created, err = c.kafka.CreateReplicatedTopic(ctx, name, partitions, map[string]string{cleanupPolicy: "compact"})
	}
	if kafkaio.RefusesConfig(err) || kafkaio.IsUnsupported(err) {
		return off(fmt.Sprintf("If the cluster has compaction, create the topic with %d partitions and cleanup.policy=compact.", partitions),
			"Kafka does not create %s as a compacted topic (%v)", name, err)
	}
	if created {
		c.log.Info("created topic", zap.String("topic", name))
	}
	if err == nil {
		c.kafka.AwaitTopic(ctx, name)
	}
	return err
}

// checkOwner passes a topic that is this deployment's, or empty.
func (c *claimer) checkOwner(ctx context.Context) error {
	name, used := c.view.topic.Name, false
	if c.view.group() == "" {
		ends, err := c.kafka.Offsets(ctx, c.view.topic, kafkaio.LogEnd)
		if used = slices.ContainsFunc(ends, func(end int64) bool { return end > 0 }); used {
			err = c.view.catchUp(ctx, c.kafka, name) // another instance may just have claimed it
		}
		if err != nil {
			return err
		}
	}
	switch group := c.view.group(); {
	case group == "" && used:
		return off(nameAnother, "%s has records and is not a bridge's state topic", name)
	case group == "", c.owns(&c.view):
		return c.view.checkFormat()
	default:
		return off(nameAnother+" If that deployment is gone for good, delete the topic instead.", "%s belongs to the deployment of the group %q", name, group)
	}
}

func (c *claimer) checkSettings(ctx context.Context) error {
	name := c.view.topic.Name
	config, err := c.kafka.TopicConfig(ctx, name, cleanupPolicy, segmentMs)
	if err == nil {
		millis, _ := strconv.ParseInt(config[segmentMs], 10, 64)
		c.segmentLasts, c.checkedAt = time.Duration(min(millis, maxSegmentMillis))*time.Millisecond, time.Now()
	}
	switch count := len(c.view.topic.Leaders); {
	case kafkaio.IsUnsupported(err):
		return off("Use brokers that offer DescribeConfigs.", "Kafka does not say whether %s is compacted", name)
	case err != nil:
		return err
	case config[cleanupPolicy] != "compact":
		return off("Set its cleanup.policy to compact.", "%s has the cleanup.policy %q", name, config[cleanupPolicy])
	case count < partitions:
		return off(fmt.Sprintf("Give it %d partitions.", partitions), "%s has too few partitions", name)
	}
	return nil
}

// writeOwner reads back, since of two deployments that claim at once the later one keeps the topic.
func (c *claimer) writeOwner(ctx context.Context) error {
	name := c.view.topic.Name
	claim, err := message(name, ownerKey, owner{c.settings.Group})
	if err == nil {
		err = c.publisher.Publish(ctx, []kafkaio.Message{claim})
	}
	if err == nil {
		err = c.view.catchUp(ctx, c.kafka, name)
	}
	if err != nil {
		return err
	}
	return c.checkOwner(ctx)
}

// explain returns nil for an error that may pass by itself.
func explain(name string, err error) *offError {
	switch {
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		return &offError{name + " is forbidden", Grant(name)}
	case errors.Is(err, kafka.InvalidTopic):
		return &offError{"Kafka refuses the name " + name, nameAnother}
	}
	lasting, _ := errors.AsType[*offError](err)
	return lasting
}

// Grant is the fix for one of the bridge's own topics that is forbidden.
func Grant(name string) string {
	return "Allow the bridge's Kafka user Create, DescribeConfigs, Read and Write on the topic " + name + "."
}
