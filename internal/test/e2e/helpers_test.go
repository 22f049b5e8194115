package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// awaitPending waits until every request so far is stored and just count schedules are left. With
// a count of 0 nothing more can be delivered, so a test can show what never is without sleeping.
func awaitPending(t *testing.T, env *kit.Env, count int64) {
	t.Helper()
	env.AwaitCommitted()
	store := delaystore.New(env.Settings())
	defer store.Close()
	kit.Retry(t, fmt.Sprintf("%d pending schedules", count), func(ctx context.Context) error {
		shards, err := store.Status(ctx)
		var pending int64
		for _, shard := range shards {
			pending += shard.Pending
		}
		if err == nil && pending != count {
			return fmt.Errorf("there are %d", pending)
		}
		return err
	})
}

// finalRecords waits until nothing is pending, and returns all that a topic will ever get.
func finalRecords(t *testing.T, env *kit.Env, topic string) []kit.Delivery {
	t.Helper()
	awaitPending(t, env, 0)
	return env.Collect(topic).All()
}

func expectValues(t *testing.T, got []kit.Delivery, want ...string) {
	t.Helper()
	if values := kit.Values(got); !slices.Equal(values, want) {
		t.Fatalf("got %d records %.300s, want %d %.300s", len(values), fmt.Sprintf("%q", values), len(want), fmt.Sprintf("%q", want))
	}
}

func expectValuesInAnyOrder(t *testing.T, got []kit.Delivery, want ...string) {
	t.Helper()
	got = slices.SortedFunc(slices.Values(got), func(a, b kit.Delivery) int { return slices.Compare(a.Value, b.Value) })
	expectValues(t, got, slices.Sorted(slices.Values(want))...)
}

// expectNotEarly relies on Redis having this machine's clock.
func expectNotEarly(t *testing.T, deliveries ...kit.Delivery) {
	t.Helper()
	for _, d := range deliveries {
		if d.Timestamp.Before(d.Due()) || d.Seen.Before(d.Due()) {
			t.Errorf("%q was due at %v, but stamped %v and seen %v", d.Value, d.Due(), d.Timestamp, d.Seen)
		}
	}
}

// expectLetter checks a dead letter's code, and that its sentence mentions each of the texts.
func expectLetter(t *testing.T, letter kit.Delivery, code string, texts ...string) {
	t.Helper()
	sentence := letter.Header("delayed-error")
	if got := letter.Header("delayed-error-code"); got != code {
		t.Errorf("got code %q (%s), want %q", got, sentence, code)
	}
	for _, text := range texts {
		if !strings.Contains(sentence, text) {
			t.Errorf("%q does not mention %q", sentence, text)
		}
	}
}

func numbered(prefix string, count int) []string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return values
}

func in(delay time.Duration) string { return kit.Millis(time.Now().Add(delay)) }

// produceAsOneBatch needs a client with kgo.ManualFlushing, and records for one partition.
func produceAsOneBatch(t *testing.T, client *kgo.Client, records ...*kgo.Record) {
	t.Helper()
	outcome := kgo.AbortingFirstErrPromise(client)
	for _, record := range records {
		client.Produce(t.Context(), record, outcome.Promise())
	}
	if err := errors.Join(client.Flush(t.Context()), outcome.Err()); err != nil {
		t.Fatal(err)
	}
}
