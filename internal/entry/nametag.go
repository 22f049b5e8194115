package entry

import "crypto/sha256"

// TagOfName returns the tag of a topic that was first read without a topic id.
// The topic keeps it when it gains one, or all its requests would be read again.
func TagOfName(name string) TopicTag {
	sum := sha256.Sum256([]byte(name))
	return TopicTag(sum[:])
}

// TagsOf returns the tags that a topic's requests may be stored under, the stronger first.
func TagsOf(name string, topicID [16]byte) []TopicTag {
	if topicID == [16]byte{} {
		return []TopicTag{TagOfName(name)}
	}
	return []TopicTag{TagOf(topicID), TagOfName(name)}
}
