// Package loadgen loads a deployment with messages, checks what comes out, and times it. Everything
// about a message follows from its number, so the load keeps a few bytes a message and allocates
// none: it usually shares a machine with what it measures.
package loadgen

import (
	"errors"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// MaxCount keeps the record of a run, 6 bytes a message, within reason.
const MaxCount = 100_000_000

// Load says what to send.
type Load struct {
	Count int
	// Rate is messages a second. With 0 they go as fast as Kafka takes them: a burst.
	Rate int
	// Size is the length of each value.
	Size         int
	Compressible bool
	// A message is due Delay after its turn to be sent, plus a random part of Spread. In a burst,
	// every message's turn is the start.
	Delay, Spread time.Duration
	// Cancel is the share of the messages that is cancelled.
	Cancel float64
	// Unbatched sends each request in a produce call of its own.
	Unbatched bool
}

// Check says what is wrong with the load, by the names of its flags.
func (l Load) Check() error {
	const maxSize, maxWait = kafkaio.MaxRecordBytes - 1024, 365 * 24 * time.Hour
	var problems []error
	require := func(ok bool, format string, limit int) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, limit))
		}
	}
	require(l.Count >= 1 && l.Count <= MaxCount, "--count must be from 1 to %d", MaxCount)
	require(l.Rate >= 0, "--rate must be %d or more", 0)
	require(l.Size >= 0 && l.Size <= maxSize, "--size must be from 0 to %d", maxSize)
	require(l.Delay >= 0 && l.Delay <= maxWait, "--delay must be from 0 to %d days", 365)
	require(l.Spread >= 0 && l.Spread <= maxWait, "--spread must be from 0 to %d days", 365)
	require(l.Cancel >= 0 && l.Cancel <= 1, "--cancel must be a share from 0 to %d, such as 0.95", 1)
	return errors.Join(problems...)
}
