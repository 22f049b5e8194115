package cli

import (
	"context"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// timestampGap gives the next record a later timestamp, since a cancel would win a tie.
const timestampGap = 5 * time.Millisecond

// sendMany publishes records so that those for one id or label take effect in their order. Each message holds
// its result. It returns nil, with nothing sent, if ctx ends before it can begin.
func (s *requestSender) sendMany(ctx context.Context, records []kafka.Message, requests []delay.Request) []kafkaio.Message {
	var cancelled []string
	for _, request := range requests {
		if request.Cancel {
			cancelled = append(cancelled, request.ID)
		}
	}
	if s.findSchedules(ctx, cancelled); ctx.Err() != nil {
		return nil
	}
	messages := make([]kafkaio.Message, len(records))
	for i := range records {
		messages[i] = s.message(records[i], requests[i])
	}

	// A batch in flight is finished even after a signal, so that the place to resume is known.
	ctx = context.WithoutCancel(ctx)
	var outage error
	for _, round := range s.rounds(messages, requests) {
		batch := make([]kafkaio.Message, len(round))
		for j, i := range round {
			batch[j] = messages[i]
			batch[j].Err = outage
		}
		// Also at the batch's edges, since the batches before and after are part of the same file.
		cancelsAll := requests[round[0]].CancelAll
		if cancelsAll {
			time.Sleep(timestampGap)
		}
		if outage == nil {
			_ = s.publisher.Publish(ctx, batch) // each has its own result
		}
		for j, i := range round {
			if messages[i] = batch[j]; batch[j].Err != nil && kafkaio.Judge(batch[j].Err) != kafkaio.Refused {
				outage = batch[j].Err
			}
		}
		if cancelsAll || len(s.away) > 0 {
			time.Sleep(timestampGap)
		}
	}
	return messages
}

// rounds groups the messages' indexes, so that what only timestamps can order is in different rounds. That is a cancel-all
// and any other request; and for an id from an etf1 topic, a cancel there and a schedule in the first request topic.
func (s *requestSender) rounds(messages []kafkaio.Message, requests []delay.Request) (rounds [][]int) {
	type turn struct {
		topic string
		round int
	}
	turns, earliest := make(map[string]turn), 0
	for i, message := range messages {
		if i > 0 && requests[i].CancelAll != requests[i-1].CancelAll {
			earliest = len(rounds)
		}
		id, round := requests[i].ID, earliest
		if s.away[id].ETF1 {
			last, seen := turns[id]
			if seen && last.topic != message.Topic {
				last.round++
			}
			round = max(round, last.round)
			turns[id] = turn{message.Topic, round}
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], i)
	}
	return rounds
}
