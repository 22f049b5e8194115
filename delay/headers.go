package delay

// The headers of a request. Names match in any letter case, and _ counts as -.
const (
	HeaderTarget      = "delay-target"       // topic to deliver to
	HeaderFor         = "delay-for"          // due this long after the request's timestamp
	HeaderUntil       = "delay-until"        // due at this instant
	HeaderID          = "delay-id"           // the caller's name for the schedule
	HeaderAction      = "delay-action"       // "schedule", "ensure", "cancel" or "cancel-all"
	HeaderPartition   = "delay-partition"    // partition to deliver to
	HeaderEvery       = "delay-every"        // wait between the occurrences of a loop
	HeaderBackoff     = "delay-backoff"      // factor by which waits grow, or "power"
	HeaderMaxInterval = "delay-max-interval" // longest wait under backoff
	HeaderCron        = "delay-cron"         // calendar of a loop
	HeaderTimezone    = "delay-timezone"     // zone of the calendar and of instants with no offset
	HeaderTimes       = "delay-times"        // occurrences of a loop in all
	HeaderEnd         = "delay-end"          // a loop has no occurrence after this
	HeaderMissed      = "delay-missed"       // "once" or "all"
	HeaderJitter      = "delay-jitter"       // each delivery is later by up to this
	HeaderUniqueFor   = "delay-unique-for"   // for this long, later schedules for the id that also have it are ignored
	HeaderExpireAfter = "delay-expire-after" // an occurrence that is later than this becomes a dead letter
	HeaderLabel       = "delay-label"        // names under which schedules are listed and cancelled together
)

// The headers that the bridge adds to a delivery. Only a dead letter has the last two.
const (
	HeaderDelayedID     = "delayed-id"         // the schedule's id
	HeaderDelayedDue    = "delayed-due"        // due time before jitter, in Unix milliseconds
	HeaderDelayedRun    = "delayed-run"        // the occurrence's number, from 1
	HeaderDelayedSource = "delayed-source"     // topic/partition/offset of the request
	HeaderDelayedFire   = "delayed-fire"       // due time with jitter, if that moved it
	HeaderDelayedLast   = "delayed-last"       // "true" on a loop's last occurrence, and otherwise absent
	HeaderErrorCode     = "delayed-error-code" // a [Code]
	HeaderError         = "delayed-error"      // the cause and the fix, as a sentence
)

const (
	requestPrefix  = "delay-"
	deliveryPrefix = "delayed-"
)

// IsRequestHeader reports whether name is under the reserved prefix delay-.
func IsRequestHeader(name string) bool { return hasPrefix(name, requestPrefix) }

// IsDeliveryHeader reports whether name is under the reserved prefix delayed-.
func IsDeliveryHeader(name string) bool { return hasPrefix(name, deliveryPrefix) }

func hasPrefix(name, prefix string) bool {
	return len(name) >= len(prefix) && sameName(name[:len(prefix)], prefix)
}

// sameName reports whether name is a spelling of canonical.
func sameName(name, canonical string) bool {
	if len(name) != len(canonical) {
		return false
	}
	for i := range len(name) {
		if name[i] != canonical[i] && fold(name[i]) != canonical[i] {
			return false
		}
	}
	return true
}

func fold(c byte) byte {
	switch {
	case c == '_':
		return '-'
	case 'A' <= c && c <= 'Z':
		return c - 'A' + 'a'
	}
	return c
}
