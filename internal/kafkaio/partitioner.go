package kafkaio

import "github.com/segmentio/kafka-go"

// Partitioner names a client family's way of placing keys.
type Partitioner string

// The zero Partitioner is Murmur2.
const (
	Murmur2 Partitioner = "murmur2" // Java
	CRC32   Partitioner = "crc32"   // librdkafka
	FNV1a   Partitioner = "fnv1a"   // Sarama
)

var saramaHash = &kafka.Hash{}

// place returns the key's partition, or false for a key that its family does not hash.
func (p Partitioner) place(key []byte, partitions []int) (int32, bool) {
	if key == nil || p == CRC32 && len(key) == 0 {
		return 0, false
	}
	message := kafka.Message{Key: key}
	switch p {
	case CRC32:
		return int32(kafka.CRC32Balancer{}.Balance(message, partitions...)), true
	case FNV1a:
		return int32(saramaHash.Balance(message, partitions...)), true
	default:
		return int32(kafka.Murmur2Balancer{}.Balance(message, partitions...)), true
	}
}
