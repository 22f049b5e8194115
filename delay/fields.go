package delay

import (
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/parse/resume"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// A field is one of the request headers.
type field int

const (
	fieldTarget field = iota
	fieldFor
	fieldUntil
	fieldID
	fieldAction
	fieldPartition
	fieldEvery
	fieldBackoff
	fieldMaxInterval
	fieldCron
	fieldTimezone
	fieldTimes
	fieldEnd
	fieldMissed
	fieldJitter
	fieldUniqueFor
	fieldExpireAfter
	fieldLabel
	fieldResume
	fieldCount
)

var fieldNames = [fieldCount]string{
	HeaderTarget, HeaderFor, HeaderUntil, HeaderID, HeaderAction, HeaderPartition, HeaderEvery, HeaderBackoff,
	HeaderMaxInterval, HeaderCron, HeaderTimezone, HeaderTimes, HeaderEnd, HeaderMissed, HeaderJitter,
	HeaderUniqueFor, HeaderExpireAfter, HeaderLabel, resume.Header,
}

// fields holds the last value of each request header, nil if it is absent.
// Values are not trimmed, since a binary number may end in a space's byte.
type fields [fieldCount][]byte

// collect fills f, and returns the index of the first unknown header, or -1.
func (f *fields) collect(headers []kafka.Header) (unknown int) {
	unknown = -1
	for i := range headers {
		name, value := headers[i].Key, headers[i].Value
		if !IsRequestHeader(name) {
			continue
		}
		which, known := fieldNamed(name)
		if (!known || which != fieldID) && len(timeparse.Trim(value)) == 0 {
			value = nil
		}
		if known {
			f[which] = value
		} else if value != nil && unknown < 0 {
			unknown = i
		}
	}
	return unknown
}

func (f *fields) has(which field) bool { return f[which] != nil }

func (f *fields) trimmed(which field) []byte { return timeparse.Trim(f[which]) }

func (f *fields) isKeyword(which field, keyword string) bool {
	return sameName(string(f.trimmed(which)), keyword)
}

func fieldNamed(name string) (field, bool) {
	for which := range fieldCount {
		if sameName(name[len(requestPrefix):], fieldNames[which][len(requestPrefix):]) {
			return which, true
		}
	}
	return 0, false
}

// synonyms are names from other schedulers, which spelling alone would send to
// the wrong header.
var synonyms = map[string]string{
	"topic": HeaderTarget, "to": HeaderTarget, "destination": HeaderTarget,
	"ms": HeaderFor, "millis": HeaderFor, "seconds": HeaderFor, "in": HeaderFor, "by": HeaderFor,
	"after": HeaderFor, "duration": HeaderFor,
	"at": HeaderUntil, "due": HeaderUntil, "start": HeaderUntil, "timestamp": HeaderUntil,
	"key": HeaderID, "name": HeaderID, "cancel": HeaderAction,
	"interval": HeaderEvery, "repeat": HeaderEvery, "period": HeaderEvery,
	"tz": HeaderTimezone, "zone": HeaderTimezone, "count": HeaderTimes, "max": HeaderMaxInterval,
	"unique": HeaderUniqueFor, "dedupe": HeaderUniqueFor, "dedup": HeaderUniqueFor, "throttle": HeaderUniqueFor,
	"ttl": HeaderExpireAfter, "expire": HeaderExpireAfter, "expires": HeaderExpireAfter, "expiry": HeaderExpireAfter, "grace": HeaderExpireAfter,
	"tag": HeaderLabel, "tags": HeaderLabel, "group": HeaderLabel,
}

// nearestHeader returns the known header that an unknown one most likely means.
func nearestHeader(name string) string {
	const longestCompared = 32
	suffix := []byte(name[len(requestPrefix):min(len(name), longestCompared)])
	for i, c := range suffix {
		suffix[i] = fold(c)
	}
	if header, found := synonyms[string(suffix)]; found {
		return header
	}
	nearest, least := "", longestCompared+1
	for _, header := range fieldNames[:fieldResume] { // nobody means that one
		known := header[len(requestPrefix):]
		distance := editDistance(string(suffix), known)
		if strings.HasPrefix(string(suffix), known+"-") {
			distance = 1 // delay-for-seconds, delay-target-topic
		}
		if distance < least {
			nearest, least = header, distance
		}
	}
	return nearest
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
