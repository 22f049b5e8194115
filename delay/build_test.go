package delay_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
)

func TestBuiltRequestsReadBack(t *testing.T) {
	t.Parallel()
	start := time.Now().Add(time.Hour).Truncate(time.Millisecond).UTC()
	message := delay.Message{Target: "orders", ID: " \"a\" ", Partition: new(int32), Jitter: 1500 * time.Millisecond, UniqueFor: time.Hour}
	record, err := message.Repeat(delay.Repeat{
		Every: time.Minute, Backoff: 1.125, MaxInterval: time.Hour,
		Start: start.In(time.FixedZone("", 3601)), End: start.Add(time.Hour), Times: 9, Missed: delay.MissedOnce,
	})
	if err != nil {
		t.Fatal(err)
	}
	got, err := delay.Parse(record.Headers, time.Now())
	want := delay.Request{
		ID: message.ID, Target: "orders", Partition: 0, Due: start, Jitter: message.Jitter, UniqueFor: time.Hour,
		Loop: &delay.Loop{Every: time.Minute, Factor: 1.125, MaxInterval: time.Hour, Times: 9, End: start.Add(time.Hour)},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read back as %+v with %+v, %v", got, got.Loop, err)
	}
}

func TestARetryKeepsOnlyTheCallersHeaders(t *testing.T) {
	t.Parallel()
	delivered := pairs("trace", "abc", "Delayed-Run", "1", "DELAY_EVERY", "1s")
	record, err := delay.Message{Target: "orders", Value: []byte{}, Headers: delivered}.After(time.Second)
	want := kafka.Message{Value: []byte{}, Headers: pairs("trace", "abc", "delay-target", "orders", "delay-for", "1s")}
	if err != nil || !reflect.DeepEqual(record, want) {
		t.Errorf("record = %+v, %v", record, err)
	}
	if delivered[1].Key != "Delayed-Run" {
		t.Error("the caller's headers were changed")
	}
}

func TestBuildersRefuseWhatTheBridgeWould(t *testing.T) {
	t.Parallel()
	code := func(_ kafka.Message, err error) delay.Code { return codeOf(err) }
	orders := delay.Message{Target: "orders"}
	for name, c := range map[string]struct{ got, want delay.Code }{
		"no target":         {code(delay.Message{}.After(time.Second)), delay.CodeMissingHeader},
		"cancel with no id": {code(orders.Cancel()), delay.CodeMissingHeader},
		"far ahead":         {code(orders.At(time.Now().AddDate(11, 0, 0))), delay.CodeOverLimit},
		"start and no rule": {code(orders.Repeat(delay.Repeat{Start: time.Now()})), delay.CodeConflict},
		"factor and power":  {code(orders.Repeat(delay.Repeat{Every: time.Minute, Backoff: 2, Power: true})), delay.CodeConflict},
		"negative times":    {code(orders.Repeat(delay.Repeat{Every: time.Minute, Times: -1})), delay.CodeBadValue},
	} {
		if c.got != c.want {
			t.Errorf("%s: code = %q, want %q", name, c.got, c.want)
		}
	}
}

func TestReadersTellTheBridgesRecordsFromOthers(t *testing.T) {
	t.Parallel()
	letter := pairs("delayed-error-code", "conflict", "delayed-source", "a/0/1", "delayed-error-code", "bad-value", "delayed-error", "why")
	if cause, ok := delay.ReadDeadLetter(letter); !ok || *cause != (delay.Error{Code: delay.CodeBadValue, Message: "why"}) {
		t.Errorf("cause = %v, %t", cause, ok)
	}
	if _, ok := delay.ReadDelivery(letter); ok {
		t.Error("a refused request was read as a delivery")
	}
	if _, ok := delay.ReadDeadLetter(pairs("trace", "abc")); ok {
		t.Error("a plain record was read as a dead letter")
	}
}

func TestADeliverySaysWhetherItIsItsLoopsLast(t *testing.T) {
	var headers []kafka.Header
	for _, name := range []string{"id", "due", "run", "source"} {
		headers = append(headers, kafka.Header{Key: "delayed-" + name, Value: []byte("1")})
	}
	earlier, _ := delay.ReadDelivery(headers)
	last, ok := delay.ReadDelivery(append(headers, kafka.Header{Key: "delayed-last", Value: []byte("true")}))
	if !ok || earlier.Last || !last.Last {
		t.Errorf("got %+v and %+v", earlier, last)
	}
}
