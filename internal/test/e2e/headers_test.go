package e2e

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

// headerCase is a line of the cases that package delay tests its parser with.
type headerCase struct {
	About   string
	At      int64
	Headers [][2]string
	Due     []int64
	Error   string

	request *kgo.Record
}

func readHeaderCases(t *testing.T, env *kit.Env) []headerCase {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(kit.Root(), "delay", "testdata", "headers.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []headerCase
	for line := range strings.Lines(string(content)) {
		var c headerCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		c.request = env.Request(c.About)
		c.request.Timestamp = time.UnixMilli(c.At)
		for _, header := range c.Headers {
			value := []byte(header[1])
			if digits, isHex := strings.CutPrefix(header[1], "hex:"); isHex {
				if value, err = hex.DecodeString(digits); err != nil {
					t.Fatal(err)
				}
			}
			c.request.Headers = append(c.request.Headers, kgo.RecordHeader{Key: header[0], Value: value})
		}
		cases = append(cases, c)
	}
	return cases
}

// The topic keeps each case's own timestamp. Those are years old, so every due time has passed and
// can be seen on a delivery.
func TestEveryHeaderCaseIsDeliveredOrRefusedAsListed(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithRequestConfig(kit.TopicConfig{"message.timestamp.type": "CreateTime", "retention.ms": "-1"}))
	inprocess.Start(env)
	cases := readHeaderCases(t, env)
	for _, c := range cases {
		env.Produce(c.request)
	}
	deliveries, letters := finalRecords(t, env, env.Target), env.Collect(env.DeadLetters).All()

	for _, c := range cases {
		t.Run(c.About, func(t *testing.T) {
			var due []int64
			var codes []string
			for _, d := range fromRequest(deliveries, c.request) {
				due = append(due, d.Due().UnixMilli())
			}
			for _, letter := range fromRequest(letters, c.request) {
				codes = append(codes, letter.Header("delayed-error-code"))
			}
			if !slices.Equal(due, c.Due) || strings.Join(codes, ",") != c.Error {
				t.Errorf("%q: got due times %v and dead letters %q, want %v and %q", c.Headers, due, codes, c.Due, c.Error)
			}
		})
	}
}

func fromRequest(records []kit.Delivery, request *kgo.Record) []kit.Delivery {
	return slices.DeleteFunc(slices.Clone(records), func(d kit.Delivery) bool {
		return d.Header("delayed-source") != kit.SourceOf(request)
	})
}
