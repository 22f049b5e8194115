//go:build faults

package faults

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// The shared broker lets an empty group form at once, which a real one does not.
func TestTheOnlyInstanceTakesOverOnABrokerWithItsDefaults(t *testing.T) {
	cluster := kit.StartKafka(t, kit.KafkaOptions{Properties: map[string]string{
		"group.initial.rebalance.delay.ms": "3000", "group.min.session.timeout.ms": "6000",
	}})
	newRig(t, kit.WithKafka(cluster.Brokers()), takesOver).restartTheOnlyInstance()
}
