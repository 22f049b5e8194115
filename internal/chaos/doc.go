// Package chaos runs three instances of the real binary under a seeded mix of requests and faults,
// and has package checker judge what they wrote. Run it with `make chaos`; docs/guarantees.md gives
// the method.
package chaos
