package delay_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
)

// A headerCase is a line of testdata/headers.jsonl. Times are Unix milliseconds.
type headerCase struct {
	Group, About string
	At           int64
	Headers      [][2]string
	Due          []int64
	Error        delay.Code
}

func loadCases(tb testing.TB) []headerCase {
	tb.Helper()
	data, err := os.ReadFile("testdata/headers.jsonl")
	if err != nil {
		tb.Fatal(err)
	}
	var cases []headerCase
	for line := range bytes.Lines(data) {
		var c headerCase
		if err := json.Unmarshal(line, &c); err != nil {
			tb.Fatal(err)
		}
		for i, header := range c.Headers {
			if digits, isHex := strings.CutPrefix(header[1], "hex:"); isHex {
				raw, err := hex.DecodeString(digits)
				if err != nil {
					tb.Fatal(err)
				}
				c.Headers[i][1] = string(raw)
			}
		}
		cases = append(cases, c)
	}
	return cases
}

// dueTimes lists the first occurrences of a request, at most limit.
func dueTimes(request delay.Request, limit int) []int64 {
	times := []int64{request.Due.UnixMilli()}
	occurrence := delay.Occurrence{Due: request.Due, Run: 1}
	for request.Loop != nil && len(times) < limit {
		var ok bool
		if occurrence, ok = request.Loop.Next(occurrence); !ok {
			break
		}
		times = append(times, occurrence.Due.UnixMilli())
	}
	return times
}

func codeOf(err error) delay.Code {
	if refusal, ok := errors.AsType[*delay.Error](err); ok {
		return refusal.Code
	}
	return ""
}

func TestHeaderCases(t *testing.T) {
	t.Parallel()
	for _, c := range loadCases(t) {
		t.Run(c.Group+"/"+c.About, func(t *testing.T) {
			t.Parallel()
			headers := []kafka.Header{{Key: delay.HeaderTarget, Value: []byte("orders")}}
			for _, header := range c.Headers {
				headers = append(headers, kafka.Header{Key: header[0], Value: []byte(header[1])})
			}
			request, err := delay.Parse(headers, time.UnixMilli(c.At))
			if codeOf(err) != c.Error {
				t.Fatalf("error = %v, want code %q", err, c.Error)
			}
			if got := dueTimes(request, len(c.Due)+1); err == nil && !slices.Equal(got, c.Due) {
				t.Errorf("due = %v, want %v", got, c.Due)
			}
		})
	}
}
