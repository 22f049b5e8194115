//go:build faults

package faults

import (
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const fullSize = true

func TestMain(m *testing.M) {
	kit.Patience = 4 * time.Minute // three brokers starting at once on a busy machine
	m.Run()
}
