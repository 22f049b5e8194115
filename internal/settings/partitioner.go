package settings

import "strings"

// partitioner also takes librdkafka's names, so that a value can be copied from a client's
// configuration. Their _random only says what becomes of a record with no key.
func (p *parser) partitioner(v variable) string {
	switch name := strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(v.text()), "-", "_"), "_random"); name {
	case "consistent":
		return "crc32"
	case "murmur2", "fnv1a":
		return name
	}
	return p.keyword(v, "murmur2", "crc32", "fnv1a")
}
