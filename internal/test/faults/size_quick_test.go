//go:build !faults

package faults

import "github.com/delaybridge/delaybridge/internal/test/kit"

const fullSize = false

// So many bridges under the race detector would double the time of make test. The end-to-end tests have it.
func init() { kit.PreferPlainBinary = true }
