package kit

import (
	"context"
	"fmt"
	"testing"
	"time"
)

// Patience bounds every wait, so that a broken test ends. It is far above what any step needs on a
// busy machine. A package of long runs may raise it in TestMain.
var Patience = 90 * time.Second

const pollInterval = 20 * time.Millisecond

// Eventually waits until condition holds. What completes "timed out waiting for".
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !poll(condition) {
		t.Fatalf("timed out waiting for %s", what)
	}
}

// Retry waits until attempt returns nil, and otherwise fails with its last error.
func Retry(t testing.TB, what string, attempt func(context.Context) error) {
	t.Helper()
	var err error
	succeeded := poll(func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), Patience/4)
		defer cancel()
		err = attempt(ctx)
		return err == nil
	})
	if !succeeded {
		t.Fatalf("timed out waiting for %s: %v", what, err)
	}
}

func poll(condition func() bool) bool {
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// patientContext does not descend from t.Context, which has ended by the time cleanups run.
func patientContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), Patience)
}

func must(t testing.TB, err error, format string, args ...any) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", fmt.Sprintf(format, args...), err)
	}
}
