package snapshot

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// format2 is spelt out from package statetopic's documentation: two schedules with one route, and a tombstone.
var (
	schedule  = "\x02" + strings.Repeat("\x00", 22) + "ROUTEREF" + "rest"
	tombstone = "\x02" + strings.Repeat("\x00", 21) + "\x05TIMEOF"

	format2        = "\x01a\x23" + schedule + "\x0forders requests" + "\x01\xff\x1d" + tombstone + "\x00" + "\x02bc\x23" + schedule + "\x00"
	format2Records = []shard.Raw{{ID: "a", Data: schedule, Route: "orders requests"}, {ID: "\xff", Data: tombstone}, {ID: "bc", Data: schedule, Route: "orders requests"}}
)

func decodeAll(plain string) (records []shard.Raw, err error) {
	packer, _ := zstd.NewWriter(nil, zstd.WithWindowSize(window))
	err = decode(bytes.NewReader(packer.EncodeAll([]byte(plain), nil)), func(raw shard.Raw) error {
		records = append(records, raw)
		return nil
	})
	return records, err
}

func TestFormat2OpensAndIsWhatIsWritten(t *testing.T) {
	if got, err := decodeAll(format2); err != nil || !slices.Equal(got, format2Records) {
		t.Errorf("read %q, %v", got, err)
	}

	var packed []byte
	out := newEncoder(func(p []byte) error { packed = append(packed, p...); return nil })
	for _, raw := range format2Records {
		if err := out.add(raw); err != nil {
			t.Fatal(err)
		}
	}
	err := out.close()
	unpacker, _ := zstd.NewReader(nil)
	defer unpacker.Close()
	if plain, _ := unpacker.DecodeAll(packed, nil); err != nil || string(plain) != format2 {
		t.Errorf("wrote %q, %v", plain, err)
	}
}

func TestARecordThatIsCutOrHugeIsAnError(t *testing.T) {
	for _, plain := range []string{format2[:len(format2)-1], format2[:10], "\xff\xff\xff\xff\x7f"} {
		if _, err := decodeAll(plain); err == nil {
			t.Errorf("%q was read", plain)
		}
	}
}

func FuzzSnapshot(f *testing.F) {
	packer, _ := zstd.NewWriter(nil, zstd.WithWindowSize(window))
	f.Add([]byte(format2), true)
	f.Add(packer.EncodeAll([]byte(format2), nil), false)
	f.Fuzz(func(t *testing.T, data []byte, plain bool) {
		if plain {
			data = packer.EncodeAll(data, nil)
		}
		var packed bytes.Buffer
		out := newEncoder(func(p []byte) error { packed.Write(p); return nil })
		var first, second []shard.Raw
		// What comes before an error has been handed over too, so it must be whole.
		_ = decode(bytes.NewReader(data), func(raw shard.Raw) error { first = append(first, raw); return out.add(raw) })
		if err := out.close(); err != nil {
			t.Fatal(err)
		}
		err := decode(&packed, func(raw shard.Raw) error { second = append(second, raw); return nil })
		if err != nil || !slices.EqualFunc(first, second, func(a, b shard.Raw) bool { return a.ID == b.ID && a.Data == b.Data }) {
			t.Fatalf("%q came back as %q, %v", first, second, err)
		}
	})
}
