package statetopic

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"reflect"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const group, namespace = "delay-bridge", "delay"

func openFormat2(t *testing.T) *view {
	t.Helper()
	var records []struct{ Key, Value string }
	text, err := os.ReadFile("testdata/format2.json")
	if err := errors.Join(err, json.Unmarshal(text, &records)); err != nil {
		t.Fatal(err)
	}
	v := &view{values: make(map[string][]byte), snapshots: make(map[string]Manifest), policies: make(shard.Policies)}
	for _, r := range records {
		v.take(&kafkaio.Record{Key: []byte(r.Key), Value: []byte(r.Value)})
	}
	return v
}

func TestFormat2Opens(t *testing.T) {
	v := openFormat2(t)
	source, _ := entry.ParseSource("bBz_BFk.3")
	want := Mark{Offset: 125, Epoch: 4, Newest: 1705319990000, Metadata: json.RawMessage(
		`{"delaybridge":2,"topic":"bBz_BFk","first":0,"offset":120,"through":1705320000000,"policy":"1x3k","policy_since":0,"grammar":2,"grammar_since":0}`)}
	if got, err := v.marks(group, namespace); err != nil || !reflect.DeepEqual(got, map[entry.Source]Mark{source: want}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if m, err := message("", markKey(source), signedMark{owner{group}, namespace, want}); err != nil || string(m.Value) != string(v.values[string(m.Key)]) {
		t.Errorf("this release writes %s as %q, %v", m.Key, m.Value, err)
	}
}

func TestAPolicyOfFormat2Opens(t *testing.T) {
	want := shard.Policies{"emails": {Paused: true, PausedAt: 1705320000000, Rate: 0.5, RateAt: 1705319000000}}
	if got := openFormat2(t).policies; !maps.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAManifestOfFormat2Opens(t *testing.T) {
	m := openFormat2(t).snapshots["snapshot/7/K3V7Q2M5XW4A"]
	source, _ := entry.ParseSource("bBz_BFk.3")
	if m.Flaw != "" || m.Checkpoints[source] != (shard.Checkpoint{Offset: 125, Arrival: 1705319990000, Epoch: 4, Known: true}) ||
		m.chunkPartition() != 5 || m.chunkKey(2) != "chunk/7/K3V7Q2M5XW4A/2" {
		t.Errorf("got %+v", m)
	}
	// A new field would change the digest of every snapshot that is already written.
	chunks := xxhash.New()
	_, _ = chunks.WriteString("the chunks' bytes")
	if got := m.seal(chunks); got != m.Digest {
		t.Errorf("the digest is now %s", got)
	}
}

func TestAnotherDeploymentGetsNoMarks(t *testing.T) {
	for _, other := range [][2]string{{"new", namespace}, {group, "new"}, {"former", namespace}} {
		if got, err := openFormat2(t).marks(other[0], other[1]); len(got) > 0 || err != nil {
			t.Errorf("%q got %+v, %v", other, got, err)
		}
	}
}

func TestANewerFormatIsRefusedOnlyByTheTopicsOwner(t *testing.T) {
	v := openFormat2(t)
	v.take(&kafkaio.Record{Key: []byte("unknown/kind"), Value: []byte("delaybridge 3\n")})
	if _, err := v.marks(group, namespace); !errors.Is(err, entry.ErrNewerFormat) {
		t.Errorf("the owner got %v", err)
	}
	if _, err := v.marks("other", namespace); err != nil {
		t.Errorf("another deployment got %v", err)
	}
}

func TestDeliveriesAndOtherProgramsRecordsArePassedOver(t *testing.T) {
	v := openFormat2(t)
	v.take(&kafkaio.Record{Key: []byte("order-1"), Value: []byte("17\n")})
	v.take(&kafkaio.Record{Key: []byte(ownerKey), Value: []byte("delaybridge 3\n{}"), Headers: []kafka.Header{{Key: "delayed-id"}}})
	if got, err := v.marks(group, namespace); len(got) != 1 || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
