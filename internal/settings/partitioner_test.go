package settings

import (
	"strings"
	"testing"
)

func TestPartitionersTakeLibrdkafkasNames(t *testing.T) {
	for given, want := range map[string]string{
		"murmur2_random": "murmur2", "Murmur2-Random": "murmur2", "consistent_random": "crc32", "consistent": "crc32",
		"fnv1a_random": "fnv1a", "crc32": "crc32",
	} {
		s, err := FromMap(map[string]string{"BRIDGE_PARTITIONER": given, "BRIDGE_ETF1_PARTITIONER": given})
		if err != nil || s.Partitioner != want || s.ETF1Partitioner != want {
			t.Errorf("%s gave %q and %q, want %q: %v", given, s.Partitioner, s.ETF1Partitioner, want, err)
		}
	}
	if _, err := FromMap(map[string]string{"BRIDGE_ETF1_PARTITIONER": "random"}); err == nil || !strings.Contains(err.Error(), "BRIDGE_ETF1_PARTITIONER") {
		t.Errorf("random gave %v", err)
	}
}
