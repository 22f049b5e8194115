package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// admit refuses a letter that would be refused again, or would undo a later request.
func (j *replayJob) admit(ctx context.Context, letter *Letter, message kafka.Message) (delay.Request, error) {
	if lostItsValue(letter) {
		return delay.Request{}, refuse(Code(delay.CodeOverLimit), "the letter does not hold the message's value; have the producer send it again")
	}
	request, err := Check(j.settings, message, time.Now())
	switch {
	case err != nil:
	case request.CancelAll && !j.corrects(delay.HeaderLabel):
		err = refuse(CodeChanged, "this cancel-all would also stop what has got the label %q since; to replay anyway, give delay-label as a corrected header", request.Labels)
	case !request.CancelAll:
		if err = j.checkLabels(ctx, letter, request.Labels); err == nil {
			err = j.checkID(ctx, letter, request.ID)
		}
	}
	return request, err
}

// lostItsValue tells a value that the bridge had to drop from one that was null. Only the reason says.
func lostItsValue(l *Letter) bool {
	return l.Value == nil && (strings.Contains(l.Reason, "goes without its value") || strings.HasPrefix(l.Reason, "the record cannot be read"))
}

// checkLabels keeps a replay from bringing back what a cancel-all, such as for a deleted account, was meant to stop.
func (j *replayJob) checkLabels(ctx context.Context, letter *Letter, labels string) error {
	for _, label := range (&entry.Entry{Labels: labels}).EachLabel() {
		if err := j.readAhead(ctx); err != nil {
			return err
		}
		id, rivals := entry.LabelID(0, label), versionsOf(j.unread.byLabel[label])
		held, err := j.store.Holdings(ctx, shard.Inquiry{IDs: []string{id}})
		if err != nil {
			return err
		} else if h := held[id]; h.Arrival != 0 {
			rivals = append(rivals, version{h.Source, h.Offset, h.Arrival, entry.Cancel})
		}
		if later, err := j.firstLater(ctx, letter, rivals); err != nil {
			return err
		} else if later != nil {
			return refuse(CodeChanged, "the label %q was cancelled after this letter's request; to replay anyway, correct or remove delay-label", label)
		}
	}
	return nil
}

func (j *replayJob) checkID(ctx context.Context, letter *Letter, id string) error {
	// A failed delivery goes again without its id. So it replaces nothing, and only a cancel speaks against it.
	onlyCancels := id == "" && (letter.Code == string(delay.CodeExpired) || letter.Code == string(delay.CodeUndeliverable))
	override := "replay it alone with delay-id as a corrected header"
	if onlyCancels {
		id, override = string(letter.ID), "remove delay-id as a correction, although the letter has none"
	}
	if id == "" || j.corrects(delay.HeaderID) {
		return nil
	}
	if err := j.readAhead(ctx); err != nil {
		return err
	}
	rivals := versionsOf(j.unread.byID[id])
	switch found, err := j.store.Lookup(ctx, id); {
	case err != nil:
		return err
	case found.Closed:
		return errBeingRebuilt
	case found.Entry != nil:
		rivals = append(rivals, version{found.Entry.Source, found.Entry.Offset, found.Entry.Timestamp, found.Entry.Kind})
	}
	later, err := j.firstLater(ctx, letter, slices.DeleteFunc(rivals, func(v version) bool { return onlyCancels && v.kind != entry.Cancel }))
	if later != nil {
		return refuse(CodeChanged, "a request for %q came after this letter's, and %s; to replay anyway, %s", id, replayRisk(later.kind), override)
	}
	return err
}

func replayRisk(later entry.Kind) string {
	switch later {
	case entry.Cancel:
		return "it is a cancel, which a replay would override"
	case entry.Finished:
		return "it is no longer pending, so a replay may deliver the message a second time"
	default:
		return "it is pending, so a replay would replace it"
	}
}

// readAhead comes before a look in Redis, or a request that is stored in between is in neither.
func (j *replayJob) readAhead(ctx context.Context) error {
	if j.unread == nil {
		j.unread = j.findUnread(ctx)
	}
	switch {
	case j.unread.rebuilding:
		return errBeingRebuilt
	case j.unread.err != nil:
		return fmt.Errorf("it is not known whether the message has been cancelled: %w", j.unread.err)
	}
	return nil
}

func versionsOf(requests []unreadRequest) (versions []version) {
	for _, r := range requests {
		versions = append(versions, r.version)
	}
	return versions
}

// firstLater returns the first of the rivals that came after the letter's request, or nil.
func (j *replayJob) firstLater(ctx context.Context, letter *Letter, rivals []version) (*version, error) {
	for _, rival := range rivals {
		if later, err := j.isLater(ctx, letter, rival); err != nil {
			return nil, err
		} else if later {
			return &rival, nil
		}
	}
	return nil, nil
}

// isLater judges as intake does. Once Kafka has dropped the request, another partition's rival has only the letter's time to go by.
func (j *replayJob) isLater(ctx context.Context, letter *Letter, rival version) (later bool, err error) {
	if Instant(rival.timestamp) >= letter.At {
		return true, nil
	}
	var partition int32
	var offset int64
	topic, position, _ := strings.Cut(letter.Source, "/")
	if read, _ := fmt.Sscanf(position, "%d/%d", &partition, &offset); read < 2 || !slices.Contains(j.requestTopics(), topic) {
		return false, nil
	}
	log, known := j.sources[topic]
	if !known {
		if log, err = j.readLog(ctx, topic); err != nil {
			return false, err
		}
		j.sources[topic] = log
	}
	if int32(rival.source.Partition) == partition && slices.Contains(entry.TagsOf(topic, log.ID), rival.source.Topic) {
		return rival.offset > offset, nil
	}
	if log.holds(partition, offset) {
		_, err = j.kafka.ReadRange(ctx, log.Topic, partition, offset, offset+1, func(request *kafkaio.Record) bool {
			later = rival.timestamp >= request.Timestamp
			return false
		})
	}
	return later, err
}
