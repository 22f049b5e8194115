package delay_test

import (
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/delaybridge/delaybridge/delay"
)

// FuzzParse takes headers in the form that [written] reads.
func FuzzParse(f *testing.F) {
	for _, c := range loadCases(f) {
		var headers []string
		for _, header := range c.Headers {
			headers = append(headers, header[0][len("delay-"):]+"="+header[1])
		}
		f.Add(strings.Join(headers, "|"))
	}
	f.Add("action=cancel|id=a")
	f.Add("for=1s|partition=\x00\x00\x00\x01|jitter=5s")
	f.Add("cron=0 0 LW,L-3 JAN-MAR FRI#3,5L")
	f.Add("until=Sat Feb  3 04:05:06 PM CET 2024")
	f.Add("every=1 month on day 31 at 02:30|until=[2024,2,29]|timezone=America/Nuuk")
	f.Add("for=P1Y2M3DT4H|every=rate(5 minutes)|end=at(2030-01-31T09:00:00Z)")

	f.Fuzz(func(t *testing.T, text string) {
		headers := written(text)
		request, err := delay.Parse(headers, requestTime)
		for _, header := range headers {
			clear(header.Value) // the bridge reuses its buffers
		}
		if again, againErr := delay.Parse(written(text), requestTime); !reflect.DeepEqual(request, again) || !reflect.DeepEqual(err, againErr) {
			t.Fatalf("read as %+v, %v and then as %+v, %v", request, err, again, againErr)
		}
		switch {
		case err != nil:
			checkRefusal(t, err)
		case request.Cancel && request.ID == "":
			t.Fatal("a cancel has no id")
		case !request.Cancel:
			checkSchedule(t, request)
		}
	})
}

func checkRefusal(t *testing.T, err error) {
	t.Helper()
	message := err.Error()
	if codeOf(err) == "" || len(message) > 1024 || !utf8.ValidString(message) || strings.ContainsFunc(message, unicode.IsControl) {
		t.Fatalf("unfit for a dead letter: %q", message)
	}
}

func checkSchedule(t *testing.T, request delay.Request) {
	t.Helper()
	if request.Target == "" || request.Partition < delay.AnyPartition || request.Jitter < 0 || len(request.ID) > 256 ||
		request.Due.Year() < 2001 || request.Due.After(requestTime.AddDate(10, 0, 0)) || request.Due.Nanosecond()%int(time.Millisecond) != 0 {
		t.Fatalf("accepted %+v", request)
	}
	times := dueTimes(request, 5)
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] < 100 {
			t.Fatalf("%+v is due at %v", request.Loop, times)
		}
	}
}
