package operator

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/broker"
)

const (
	// MaxReplay is the most letters in one Replay.
	MaxReplay = 1000
	// replayBatchBytes bounds the letters that are held in memory.
	replayBatchBytes = 4 << 20
)

// Replay names dead letters to send to the request topic again.
type Replay struct {
	Letters []LetterRef `json:"letters"`
	// Headers replace those of the same name in each letter. A null value removes a header.
	Headers []Header `json:"headers"`
}

// Replayed is what became of one letter: it has either a Source or an Error.
type Replayed struct {
	LetterRef
	Source string `json:"source,omitempty"`
	Error  *Error `json:"error,omitempty"`
}

// Replay sends each letter that would now be accepted, and returns results in the order asked. It
// fails as a whole only if nothing was sent.
func (o *Operator) Replay(ctx context.Context, r Replay) ([]Replayed, error) {
	if len(r.Letters) == 0 || len(r.Letters) > MaxReplay {
		return nil, refuse(CodeBadRequest, "name from 1 to %d letters", MaxReplay)
	}
	if slices.ContainsFunc(r.Headers, func(h Header) bool { return len(h.Name) == 0 }) {
		return nil, refuse(CodeBadRequest, "a header has no name")
	}
	if err := o.kafkaReads.enter(ctx); err != nil {
		return nil, err
	}
	defer o.kafkaReads.leave()
	log, err := o.readLog(ctx, o.settings.DeadLetterTopic)
	if err != nil {
		return nil, err
	}

	// In the topic's order, so that requests for one key keep theirs.
	refs := slices.Compact(slices.SortedFunc(slices.Values(r.Letters), func(a, b LetterRef) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	}))
	job := replayJob{Operator: o, corrections: r.Headers, results: make(map[LetterRef]Replayed, len(refs))}
	readErr := o.readLetters(ctx, &log, refs, func(letter Letter) { job.add(ctx, &letter) })
	job.flush(ctx)

	results := make([]Replayed, len(r.Letters))
	for i, ref := range r.Letters {
		var read bool
		if results[i], read = job.results[ref]; !read {
			results[i] = Replayed{LetterRef: ref, Error: Explain(cmp.Or(readErr, noSuchLetter(ref)))}
		}
	}
	return results, nil
}

type replayJob struct {
	*Operator
	corrections []Header
	results     map[LetterRef]Replayed

	batch      []broker.Message
	batchRefs  []LetterRef
	batchBytes int
}

func (j *replayJob) add(ctx context.Context, letter *Letter) {
	message := kafka.Message{Key: letter.Key, Value: letter.Value, Headers: corrected(letter.Headers, j.corrections)}
	if err := j.admit(ctx, letter, message); err != nil {
		j.results[letter.LetterRef] = Replayed{LetterRef: letter.LetterRef, Error: Explain(err)}
		return
	}
	to := j.byKey()
	if topic, _, _ := strings.Cut(letter.Source, "/"); slices.Contains(j.settings.RequestTopics, topic) {
		to.topic = topic
	}
	j.batch, j.batchRefs = append(j.batch, j.address(message, to)), append(j.batchRefs, letter.LetterRef)
	record := broker.Record{Key: message.Key, Value: message.Value, Headers: message.Headers}
	if j.batchBytes += record.Size(); j.batchBytes >= replayBatchBytes {
		j.flush(ctx)
	}
}

func (j *replayJob) admit(ctx context.Context, letter *Letter, message kafka.Message) error {
	if lostItsValue(letter) {
		return refuse(Code(delay.CodeOverLimit), "the letter does not hold the message's value; have the producer send it again")
	}
	request, err := j.check(message, time.Now())
	chosenID := slices.ContainsFunc(j.corrections, func(h Header) bool { return sameHeader(string(h.Name), delay.HeaderID) })
	if err != nil || request.ID == "" || chosenID {
		return err
	}
	found, err := j.store.Lookup(ctx, request.ID)
	if err == nil && found.Entry != nil && Instant(found.Entry.Timestamp) >= letter.At {
		return refuse(CodeChanged, "a request for %q came after this letter, and a replay would undo it; to replay anyway, give delay-id as a corrected header", request.ID)
	}
	return err
}

// lostItsValue tells a value that the bridge had to drop from one that was null. Only the reason says.
func lostItsValue(l *Letter) bool {
	return l.Value == nil && (strings.Contains(l.Reason, "goes without its value") || strings.HasPrefix(l.Reason, "the record cannot be read"))
}

func (j *replayJob) flush(ctx context.Context) {
	_ = j.publisher.Publish(ctx, j.batch) // each message holds its result
	for i, ref := range j.batchRefs {
		result := Replayed{LetterRef: ref}
		var err error
		if result.Source, err = outcome(&j.batch[i]); err != nil {
			result.Error = Explain(err)
		}
		j.results[ref] = result
	}
	j.batch, j.batchRefs, j.batchBytes = nil, nil, 0
}

// corrected returns a letter's headers as a request: without the bridge's own, and with the corrections.
func corrected(headers, corrections []Header) []kafka.Header {
	var request []kafka.Header
	for _, h := range headers {
		replaced := slices.ContainsFunc(corrections, func(c Header) bool { return sameHeader(string(h.Name), string(c.Name)) })
		if !replaced && !delay.IsDeliveryHeader(string(h.Name)) {
			request = append(request, kafka.Header{Key: string(h.Name), Value: h.Value})
		}
	}
	for _, c := range corrections {
		if c.Value != nil {
			request = append(request, kafka.Header{Key: string(c.Name), Value: c.Value})
		}
	}
	return request
}
