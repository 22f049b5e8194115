package delay

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/segmentio/kafka-go"
)

// springTypes is the header in which Spring's JSON mapper gives the Java type of each other header.
const springTypes = "spring_json_header_types"

// jacksonSeconds needs a point or an exponent, since Jackson can be set to write whole milliseconds instead.
var jacksonSeconds = regexp.MustCompile(`^-?\d+(?:\.\d+|(?:\.\d+)?E[-+]?\d+)$`)

// addSpringUnits gives its unit to each bare number that Spring says is a Duration.
func (f *fields) addSpringUnits(headers []kafka.Header) {
	for _, which := range [...]field{fieldFor, fieldEvery, fieldMaxInterval, fieldJitter, fieldUniqueFor, fieldExpireAfter} {
		value := f.trimmed(which)
		if n := len(value); n > 0 && value[n-1] <= '9' && jacksonSeconds.Match(value) && isSpringDuration(headers, which) {
			f[which] = append(slices.Clip(value), 's')
		}
	}
}

func isSpringDuration(headers []kafka.Header, which field) bool {
	for _, h := range slices.Backward(headers) {
		if h.Key != springTypes {
			continue
		}
		var types map[string]string
		if json.Unmarshal(h.Value, &types) != nil {
			return false
		}
		for name, javaType := range types {
			if javaType == "java.time.Duration" && sameName(name, fieldNames[which]) {
				return true
			}
		}
		return false
	}
	return false
}
