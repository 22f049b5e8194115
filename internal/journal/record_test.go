package journal

import (
	"encoding/hex"
	"errors"
	"reflect"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
)

var sample = Record{At: 1_705_320_000_000, Names: []Name{
	{Request: Request{ID: "order-42", Source: entry.Source{Topic: entry.TopicTag{1, 2, 3, 4, 5}, Partition: 3}, Offset: 1207, Timestamp: 1_705_319_000_000}},
	{Request: Request{ID: "\xff", Offset: 1}, Next: entry.Progress{Due: 1_705_320_060_000, Run: 2}},
}}

func TestFormat2Opens(t *testing.T) {
	const released = "0280a8f1cfa163106f726465722d343201020304050003ee12809ff7cea163000002ff000000000000000200c0d1f8cfa16304"
	var got Record
	value, _ := hex.DecodeString(released)
	if err := got.decode(value); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("got %+v, %v", got, err)
	}
	if written := hex.EncodeToString(sample.encode()); written != released {
		t.Errorf("it is now written as %s", written)
	}
}

func TestANewerFormatIsRefusedAndDamageIsToldApart(t *testing.T) {
	value := sample.encode()
	if err := new(Record).decode(value[:len(value)-1]); !errors.Is(err, errDamaged) {
		t.Errorf("a record that is cut short gives %v", err)
	}
	value[0]++
	if err := new(Record).decode(value); !errors.Is(err, entry.ErrNewerFormat) {
		t.Errorf("a newer record gives %v", err)
	}
}

func TestNoRecordFollowsAcrossAFence(t *testing.T) {
	const last = 100
	if !Follows(last, last+fenceLength) || Follows(last, last+fenceLength+1) || Follows(last, last) {
		t.Error("a record may follow only if a whole fence does not fit before it")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample.encode())
	f.Fuzz(func(t *testing.T, value []byte) {
		var first, second Record
		if first.decode(value) == nil && (second.decode(first.encode()) != nil || !reflect.DeepEqual(first, second)) {
			t.Errorf("%+v comes back as %+v", first, second)
		}
	})
}
