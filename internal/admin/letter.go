package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// longestField keeps a page small, although a refused header may be of any size.
const longestField = 2048

// LetterRef is a dead letter's place in the dead-letter topic.
type LetterRef struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

// LetterSummary is a dead letter without its message.
type LetterSummary struct {
	LetterRef
	At     Instant `json:"at"`
	Code   string  `json:"code"`
	Reason string  `json:"reason"`
	Source string  `json:"source,omitempty"`
	ID     Bytes   `json:"id,omitempty"`
	Target string  `json:"target,omitempty"`
	// HandledAt is when it was last replayed or dismissed, to the second.
	State     LetterState `json:"state"`
	HandledAt Instant     `json:"handled_at,omitempty"`
}

// Letter is a whole dead letter.
type Letter struct {
	LetterSummary
	Key     Bytes    `json:"key"`
	Headers []Header `json:"headers"`
	Value   Bytes    `json:"value"`
}

// Letter returns one dead letter.
func (a *Admin) Letter(ctx context.Context, ref LetterRef) (Letter, error) {
	letter, missing := Letter{}, noSuchLetter(ref)
	err := a.withLetters(ctx, []LetterRef{ref}, func(log *topicLog, refs []LetterRef) error {
		return a.readLetters(ctx, log, refs, func(found Letter) { letter, missing = found, nil })
	})
	if err = cmp.Or(err, missing); err == nil {
		err = a.fillStates(ctx, []*LetterSummary{&letter.LetterSummary}, false)
	}
	return letter, err
}

func noSuchLetter(ref LetterRef) error {
	return refuse(CodeNotFound, "there is no dead letter %d/%d; Kafka may no longer retain it", ref.Partition, ref.Offset)
}

// readLetters yields those of the letters that exist. The refs are sorted and distinct.
func (a *Admin) readLetters(ctx context.Context, log *topicLog, refs []LetterRef, yield func(Letter)) error {
	const nearby = 100 // letters this close are cheaper to read through than to fetch apart
	refs = slices.DeleteFunc(slices.Clone(refs), func(ref LetterRef) bool { return !log.holds(ref.Partition, ref.Offset) })
	for len(refs) > 0 {
		first, count := refs[0], 1
		for count < len(refs) && refs[count].Partition == first.Partition && refs[count].Offset-refs[count-1].Offset <= nearby {
			count++
		}
		run := refs[:count]
		if _, err := a.kafka.ReadRange(ctx, log.Topic, first.Partition, first.Offset, run[count-1].Offset+1, func(r *kafkaio.Record) bool {
			if slices.Contains(run, LetterRef{first.Partition, r.Offset}) {
				yield(Letter{summariseLetter(first.Partition, r), copyBytes(r.Key), copyHeaders(r.Headers), copyBytes(r.Value)})
			}
			return true
		}); err != nil {
			return err
		}
		refs = refs[count:]
	}
	return nil
}

func summariseLetter(partition int32, r *kafkaio.Record) LetterSummary {
	id := lastHeader(r.Headers, delay.HeaderID)
	if id == nil {
		id = lastHeader(r.Headers, delay.HeaderDelayedID)
	}
	return LetterSummary{
		LetterRef: LetterRef{partition, r.Offset}, At: Instant(r.Timestamp), ID: copyBytes(id),
		Code: string(lastHeader(r.Headers, delay.HeaderErrorCode)), Reason: string(lastHeader(r.Headers, delay.HeaderError)),
		Source: string(lastHeader(r.Headers, delay.HeaderDelayedSource)), Target: string(timeparse.Trim(lastHeader(r.Headers, delay.HeaderTarget))),
	}
}

// lastHeader returns at most longestField bytes of the value, or nil.
func lastHeader(headers []kafka.Header, name string) []byte {
	for _, h := range slices.Backward(headers) {
		if sameHeader(h.Key, name) {
			return h.Value[:min(len(h.Value), longestField)]
		}
	}
	return nil
}

// sameHeader matches the bridge's own names in any spelling, and users' names exactly.
func sameHeader(a, b string) bool {
	if len(a) != len(b) || !delay.IsRequestHeader(a) && !delay.IsDeliveryHeader(a) {
		return a == b
	}
	return strings.EqualFold(strings.ReplaceAll(a, "_", "-"), strings.ReplaceAll(b, "_", "-"))
}
