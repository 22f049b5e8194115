package kafkaio

import "time"

// ThrottleKind says which requests a broker holds back, and so which quota to look at.
type ThrottleKind string

// The kinds. Kafka's request_percentage shows as all three.
const (
	ThrottleFetch   ThrottleKind = "fetch"   // consumer_byte_rate
	ThrottleProduce ThrottleKind = "produce" // producer_byte_rate
	ThrottleRequest ThrottleKind = "request" // any other request
)

// ThrottleKinds lists them all.
var ThrottleKinds = []ThrottleKind{ThrottleFetch, ThrottleProduce, ThrottleRequest}

// Throttle is what brokers have asked of one kind of request.
type Throttle struct {
	Until time.Time
	// Total counts once the time that several brokers or connections asked for together.
	Total time.Duration
}

// NoteThrottle records that a broker has just asked for a pause of d. It never blocks.
func (c *Client) NoteThrottle(kind ThrottleKind, d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t, until := c.throttles[kind], time.Now().Add(d)
	if d > 0 && until.After(t.Until) {
		c.throttles[kind] = Throttle{until, t.Total + min(d, until.Sub(t.Until))}
	}
}

// Throttle returns the sum of what has been noted of a kind.
func (c *Client) Throttle(kind ThrottleKind) Throttle {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.throttles[kind]
}
