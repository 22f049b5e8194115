//go:build faults

package faults

import (
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/testkit"
)

const fullSize = true

func TestMain(m *testing.M) {
	testkit.Patience = 4 * time.Minute // three brokers starting at once on a busy machine
	m.Run()
}
