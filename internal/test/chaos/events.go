//go:build chaos

package chaos

import (
	"encoding/json"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// eventOf reads an event as a user of any language would, without the bridge's own reader.
func eventOf(env *kit.Env, record *kgo.Record) (checker.Event, error) {
	var value struct {
		Event                                   checker.EventKind
		ID, Target, Source, Cause, Record, Code string
		Due, Requested                          time.Time
		Run                                     int
	}
	err := json.Unmarshal(record.Value, &value)
	recordTopic, recordAt := placeOf(value.Record)
	return checker.Event{
		Position: positionOf(record), Written: record.Timestamp.UnixMilli(), Key: string(record.Key),
		Kind: value.Event, ID: value.ID, Source: requestAt(env, value.Source), Cause: requestAt(env, value.Cause),
		Target: targetOf(env, value.Target), Due: millisOf(value.Due), Run: value.Run, Requested: millisOf(value.Requested),
		Record: recordAt, RecordTarget: targetOf(env, recordTopic), InDeadLetters: recordTopic == env.DeadLetters, Code: value.Code,
	}, err
}

func millisOf(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.UnixMilli()
}
