package etf1_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/etf1"
)

var requestTime = time.UnixMilli(1705320000999)

func header(name, value string) kafka.Header { return kafka.Header{Key: name, Value: []byte(value)} }

func scheduled(epoch, target string, more ...kafka.Header) []kafka.Header {
	return append([]kafka.Header{header("scheduler-epoch", epoch), header("scheduler-target-topic", target)}, more...)
}

func TestTheFirstOfARepeatedHeaderCountsAndNativeOnesDoNot(t *testing.T) {
	t.Parallel()
	headers := scheduled("1706933106", "videos", header("scheduler-target-key", "vid1"),
		header("scheduler-epoch", "1800000000"), header("scheduler-target-key", "vid2"), header("delay-every", "1s"))
	request, key, err := etf1.Parse([]byte("vid1-online"), []byte{}, headers, requestTime)
	want := delay.Request{ID: "vid1-online", Target: "videos", Partition: delay.AnyPartition, Due: time.Unix(1706933106, 0).UTC()}
	if err != nil || request != want || string(key) != "vid1" {
		t.Errorf("got %+v, %q, %v", request, key, err)
	}
}

func TestTargetKeysKeepNullAndEmptyApart(t *testing.T) {
	t.Parallel()
	_, absent, _ := etf1.Parse([]byte("a"), []byte("v"), scheduled("1706933106", "videos"), requestTime)
	_, empty, _ := etf1.Parse([]byte("a"), []byte("v"), scheduled("1706933106", "videos", header("scheduler-target-key", "")), requestTime)
	if absent != nil || empty == nil {
		t.Errorf("absent = %#v, empty = %#v", absent, empty)
	}
}

func TestANullValueCancelsWhateverItsHeaders(t *testing.T) {
	t.Parallel()
	request, _, err := etf1.Parse([]byte("a"), nil, scheduled("soon", ""), requestTime)
	if err != nil || !request.Cancel || request.ID != "a" {
		t.Errorf("got %+v, %v", request, err)
	}
}

func TestRefusalsUseTheDialectsNames(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		key, epoch, target string
		code               delay.Code
		start              string
	}{
		{"", "1706933106", "videos", delay.CodeMissingHeader, "the record's key"},
		{strings.Repeat("k", 257), "1706933106", "videos", delay.CodeOverLimit, "the record's key"},
		{"a", "", "videos", delay.CodeMissingHeader, "scheduler-epoch"},
		{"a", "soon", "videos", delay.CodeBadValue, `scheduler-epoch "soon"`},
		{"a", "0", "videos", delay.CodeBadValue, "scheduler-epoch"},
		{"a", "1706933106000", "videos", delay.CodeOverLimit, "scheduler-epoch"},
		{"a", "4000000000", "videos", delay.CodeOverLimit, "scheduler-epoch"},
		{"a", "1706933106", "", delay.CodeMissingHeader, "scheduler-target-topic"},
		{"a", "1706933106", "__x", delay.CodeTargetDenied, "scheduler-target-topic"},
	} {
		_, _, err := etf1.Parse([]byte(c.key), []byte("v"), scheduled(c.epoch, c.target), requestTime)
		if refusal, ok := errors.AsType[*delay.Error](err); !ok || refusal.Code != c.code || !strings.HasPrefix(refusal.Message, c.start) {
			t.Errorf("%+v: error = %v", c, err)
		}
	}
}

func TestADeliveryGainsThreeHeaders(t *testing.T) {
	t.Parallel()
	got := etf1.AppendHeaders([]kafka.Header{header("trace", "abc")}, "vid1-online", "schedules", requestTime)
	want := []kafka.Header{
		header("trace", "abc"), header("scheduler-timestamp", "1705320000"),
		header("scheduler-key", "vid1-online"), header("scheduler-topic", "schedules"),
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("headers = %q", got)
	}
}
