package entry

import (
	"crypto/sha256"
	"strings"
)

// Route is the pair of topic names that many entries share. An entry holds only
// the Ref, and each shard holds the Name once.
type Route struct {
	Ref  string
	Name string
}

// NewRoute derives the Ref with SHA-256, so that no producer can choose a
// target that collides with another's.
func NewRoute(target, requestTopic string) Route {
	name := target + " " + requestTopic
	digest := sha256.Sum256([]byte(name))
	return Route{Ref: string(digest[:refBytes]), Name: name}
}

// SplitRoute returns the two topics in a Route's Name.
func SplitRoute(name string) (target, requestTopic string, ok bool) {
	return strings.Cut(name, " ")
}
