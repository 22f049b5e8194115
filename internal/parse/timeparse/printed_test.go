package timeparse

import (
	"os"
	"strings"
	"testing"
	"time"
)

// Each line of testdata/printed.tsv is a program, a meaning, and what that
// program printed with its zone set to Europe/Paris. The meaning is an instant,
// a duration, or "refused".
func TestWhatRealProgramsPrint(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/printed.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		columns := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		program, meaning, text := columns[0], columns[1], columns[2]
		instant, instantErr := Instant([]byte(text), mustZone(t, "Europe/Paris"))
		length, lengthErr := Duration(text)

		if want, err := time.ParseDuration(meaning); err == nil {
			if lengthErr != nil || length != want {
				t.Errorf("%s: Duration(%q) = %v, %v; want %v", program, text, length, lengthErr, want)
			}
		} else if (instantErr != nil) != (meaning == "refused") || instantErr == nil && instant.Format(time.RFC3339Nano) != meaning {
			t.Errorf("%s: Instant(%q) = %v, %v; want %s", program, text, instant, instantErr, meaning)
		}
	}
}
