package delay_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
)

var requestTime = time.Date(2024, time.January, 15, 12, 0, 0, 0, time.UTC)

// pairs makes headers from names and values in turn.
func pairs(texts ...string) []kafka.Header {
	var headers []kafka.Header
	for i := 0; i+1 < len(texts); i += 2 {
		headers = append(headers, kafka.Header{Key: texts[i], Value: []byte(texts[i+1])})
	}
	return headers
}

// written makes a request to "orders" from "for=1s|id=a", adding the prefix.
func written(text string) []kafka.Header {
	headers := pairs(delay.HeaderTarget, "orders")
	for header := range strings.SplitSeq(text, "|") {
		name, value, _ := strings.Cut(header, "=")
		headers = append(headers, pairs("delay-"+name, value)...)
	}
	return headers
}

func mustParse(tb testing.TB, text string) delay.Request {
	tb.Helper()
	request, err := delay.Parse(written(text), requestTime)
	if err != nil {
		tb.Fatalf("%s: %v", text, err)
	}
	return request
}

func TestRefusalsNameTheHeaderAndTheFix(t *testing.T) {
	t.Parallel()
	for code, cases := range map[delay.Code]map[string]string{
		delay.CodeMissingHeader: {
			"for=1s|target= ": "delay-target is missing",
			"id=a":            "set delay-for",
			"for=1s|for=":     "set delay-for",
			"action=cancel":   "delay-id is missing",
		},
		delay.CodeUnknownHeader: {
			"evry=1s":               "mean delay-every?",
			"target=|traget=orders": "mean delay-target?",
			"for=1s|MAX_INTERVL=1s": "mean delay-max-interval?",
			"ms=100":                "mean delay-for?",
			"for-seconds=5":         "mean delay-for?",
			"unique=1h":             "mean delay-unique-for?",
			"at=1706933106":         "mean delay-until?",
		},
		delay.CodeBadValue: {
			"action=delete":                `delay-action "delete"`,
			"action=cancel|id=":            `delay-id "" is empty`,
			"for=1s|target=a b":            `delay-target "a b"`,
			"for=1s|target=..":             `delay-target ".."`,
			"for=1s|partition=-1":          `delay-partition "-1"`,
			"for=1s|partition=2147483648":  "delay-partition",
			"for=1s|jitter=-1s":            `delay-jitter "-1s" is negative`,
			"for=1s|timezone=Local":        "IANA",
			"for=\x1b[2J\n":                `"\x1b[2J\n"`,
			"for=1s|id=a|unique-for=0":     "1ms or more",
			"for=1s|id=a|unique-for=-1h":   `delay-unique-for "-1h" is negative`,
			"every=99ms":                   "100ms or more",
			"every=99.5ms":                 "100ms or more",
			"every=1s|times=0":             `delay-times "0"`,
			"every=1s|times=1.5":           `delay-times "1.5"`,
			"every=1s|backoff=1.05":        "1.1 to 1000",
			"every=1s|backoff=NaN":         "1.1 to 1000",
			"every=1s|backoff=1001":        "1.1 to 1000",
			"every=1s|missed=none":         "once or all",
			"every=1s|end=2030-01-01 9:00": "delay-end",
			"cron=* * * *":                 "5 fields",
		},
		delay.CodeConflict: {
			"for=1s|unique-for=1h":                "needs delay-id",
			"for=1s|until=1706933106":             "remove one",
			"every=1s|cron=@daily":                "remove one",
			"for=1s|times=2":                      "needs a loop",
			"for=1s|end=1706933106":               "needs a loop",
			"for=1s|missed=all":                   "needs a loop",
			"cron=@daily|backoff=2":               "needs delay-every",
			"every=1s|max-interval=5s":            "needs delay-backoff",
			"every=10s|backoff=2|max-interval=5s": "at least as long",
			"every=10s|backoff=2|max-interval=0":  "at least as long",
			"every=1s|backoff=power":              "2s or more",
			"every=1s|jitter=1s":                  "shorter jitter",
			"every=1h|end=1705320001":             "2024-01-15T13:00:00Z",
			"cron=@daily|end=1705320001":          "2024-01-16T00:00:00Z",
		},
		delay.CodeOverLimit: {
			"for=3654d":                             "10 years",
			"until=2034-01-15T12:00:00.001Z":        "10 years",
			"until=99999999999999999999":            "delay-until",
			"for=0|every=4000d":                     "10 years",
			"cron=0 0 * 2 MON#5":                    "10 years",
			"for=1s|id=" + strings.Repeat("x", 257): `"... has 257 bytes`,
			"until=1705310000|every=1s|missed=all":  "10001 occurrences",
			"until=1705310000|every=1s|times=20000": "delay-missed",
		},
		delay.CodeTargetDenied: {"for=1s|target=__consumer_offsets": "starts with __"},
	} {
		for text, phrase := range cases {
			_, err := delay.Parse(written(text), requestTime)
			if codeOf(err) != code || !strings.Contains(err.Error(), phrase) {
				t.Errorf("%q: error = %v, want %s with %q", text, err, code, phrase)
			}
		}
	}
}

func TestRequestsAtTheLimitsAreAccepted(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"until=2034-01-15T12:00:00Z",
		"for=1s|id=" + strings.Repeat("x", 256),
		"for=1s|target=" + strings.Repeat("x", 249),
		"every=100ms|jitter=99ms",
		"every=2s|backoff=POWER|max-interval=2s",
		"every=1s|end=1705320001",
		"until=1705310001|every=1s|missed=all",
		"until=1600000000|every=1s|times=10000",
		"until=1600000000|every=1s|missed=all|end=1600009999",
		"until=1600000000|every=1s",
		"for=1s|unheard-of=",
	} {
		mustParse(t, text)
	}
}

func TestValuesAreTrimmedAndUnquotedButIDsAreNot(t *testing.T) {
	t.Parallel()
	got := mustParse(t, `action="Schedule"|target= "a.b" |id= "x" |partition=3.0|cron='@DAILY'|timezone="asia\/tokyo"|times= 2 |missed=Once`)
	want := delay.Request{
		ID: ` "x" `, Target: "a.b", Partition: 3, Due: requestTime.Add(3 * time.Hour),
		Loop: &delay.Loop{Cron: "@DAILY", Zone: "Asia/Tokyo", Times: 2},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("request = %+v with %+v", got, got.Loop)
	}
}

func TestACancelIgnoresItsOtherHeaders(t *testing.T) {
	t.Parallel()
	got := mustParse(t, "action= CANCEL |id=a|for=nonsense|evry=1|target=__x")
	if want := (delay.Request{Cancel: true, ID: "a", Partition: delay.AnyPartition}); got != want {
		t.Errorf("request = %+v", got)
	}
}

func TestANullIDIsAbsent(t *testing.T) {
	t.Parallel()
	request, err := delay.Parse(append(written("for=1s"), kafka.Header{Key: delay.HeaderID}), requestTime)
	if err != nil || request.ID != "" {
		t.Errorf("id = %q, error = %v", request.ID, err)
	}
}

func TestAnyNegativeDelayIsDueAtOnce(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"for=-9223372036854775808ms", "for=PT-5S", "for=-1 day, 23:59:55"} {
		if due := mustParse(t, text).Due; !due.Equal(requestTime) {
			t.Errorf("%s: due = %v", text, due)
		}
	}
}

func TestPrefixesMatchInAnySpelling(t *testing.T) {
	t.Parallel()
	for name, want := range map[string][2]bool{
		"delay-for": {true, false}, "DELAY_": {true, false}, "Delayed_Id": {false, true},
		"delay": {}, "delayer-id": {}, "x-delay-for": {}, "delay\rfor": {}, "": {},
	} {
		if got := [2]bool{delay.IsRequestHeader(name), delay.IsDeliveryHeader(name)}; got != want {
			t.Errorf("%q: request, delivery = %v", name, got)
		}
	}
}

var commonRequests = []string{
	"id=order-42|for=30m", "id=order-42|for=PT30M", "id=order-42|until=1706933106000",
	"id=order-42|until=2024-02-03T04:05:06Z", "id=order-42|until=2024-02-03T09:35:06.789123+05:30",
}

func TestACommonRequestAllocatesOnlyItsStrings(t *testing.T) {
	for _, text := range commonRequests {
		headers := written(text)
		allocations := testing.AllocsPerRun(100, func() {
			if _, err := delay.Parse(headers, requestTime); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 2 {
			t.Errorf("%s: %v allocations, want the id and the target", text, allocations)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, text := range append(commonRequests, "for=1 hour and 5 minutes", "until=Sat, 03 Feb 2024 04:05:06 GMT", "cron=0 9 * * MON-FRI|timezone=Europe/Paris") {
		headers := written(text)
		b.Run(text, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := delay.Parse(headers, requestTime); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
