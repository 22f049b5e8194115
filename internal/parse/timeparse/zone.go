package timeparse

import (
	"errors"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // a minimal container has no zone files

	lru "github.com/hashicorp/golang-lru/v2"
)

var errNotZone = errors.New("is not a known time zone; write an IANA name such as Europe/Paris or UTC")

// zones spares a file read for each request. It is bounded because producers
// choose the keys. New fails only for a size below 1.
var zones, _ = lru.New[string, *time.Location](1024)

var (
	// Area/City, or a name such as UTC or EST5EDT. Files that describe the
	// host (localtime, posix/..., right/...) are refused by hostZone.
	zoneName    = regexp.MustCompile(`^[A-Za-z][\w+-]*(?:/[A-Za-z][\w+-]*){0,2}$`)
	hostZone    = regexp.MustCompile(`(?i)^(?:local|posix|right/|factory)`)
	fixedOffset = regexp.MustCompile(`(?i)^(?:UTC?|GMT)? ?([-+])(\d\d?)(?::?([0-5]\d)(?::?([0-5]\d))?)?$`)
	zoneWord    = regexp.MustCompile(`[A-Za-z]+`)
)

// Zone reads an IANA zone name in any letter case, or a fixed offset such as
// +05:30 or UTC+2. The location's name reads back as the same zone.
func Zone(text string) (*time.Location, error) {
	if len(text) > maxLength {
		return nil, errNotZone
	}
	if zone, found := zones.Get(text); found {
		return zone, nil
	}
	zone := loadZone(tidy(text))
	if zone == nil {
		return nil, errNotZone
	}
	zones.Add(text, zone)
	return zone, nil
}

func loadZone(name string) *time.Location {
	if strings.EqualFold(name, "Z") {
		return time.UTC
	}
	if offset, ok := readOffset(name); ok {
		return time.FixedZone(name, offset)
	}
	name = strings.ReplaceAll(name, " ", "_")
	if !zoneName.MatchString(name) || hostZone.MatchString(name) {
		return nil
	}
	for _, candidate := range []string{name, zoneWord.ReplaceAllStringFunc(name, zoneWordCase), strings.ToUpper(name)} {
		if zone, err := time.LoadLocation(candidate); err == nil {
			return zone
		}
	}
	return nil
}

// zoneWordCase spells one word of a zone name as the IANA database does.
func zoneWordCase(word string) string {
	for _, irregular := range [...]string{
		"US", "UTC", "UCT", "GMT", "GB", "ACT", "NSW", "LHI", "IN", "of", "es", "au",
		"McMurdo", "DumontDUrville", "DeNoronha", "EasterIsland", "BajaNorte", "BajaSur", "ComodRivadavia",
	} {
		if strings.EqualFold(word, irregular) {
			return irregular
		}
	}
	return strings.ToUpper(word[:1]) + strings.ToLower(word[1:])
}

// readOffset returns the seconds east of UTC for +01, -0330 or GMT+5:30.
func readOffset(text string) (int, bool) {
	match := fixedOffset.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	offset := smallNumber(match[2])*3600 + smallNumber(match[3])*60 + smallNumber(match[4])
	if offset > maxOffset {
		return 0, false
	}
	if match[1] == "-" {
		offset = -offset
	}
	return offset, true
}

// maxOffset is in seconds. It is Java's limit, and beyond any real zone.
const maxOffset = 18 * 3600

// abbreviationHome names a zone that uses an abbreviation, for those that mean
// one offset the world over. CST, PST, IST, BST and AST do not. Their summer
// forms are left out too, or a producer would work for only half the year;
// [AnyInstant] makes an exception of PDT.
func abbreviationHome(abbreviation string) string {
	switch abbreviation {
	case "WET", "WEST":
		return "Europe/Lisbon"
	case "CET", "CEST":
		return "Europe/Paris"
	case "EET", "EEST":
		return "Europe/Athens"
	case "MSK":
		return "Europe/Moscow"
	case "EST", "EDT":
		return "America/New_York"
	case "MST", "MDT":
		return "America/Denver"
	case "AKST", "AKDT":
		return "America/Anchorage"
	case "HST":
		return "Pacific/Honolulu"
	case "JST":
		return "Asia/Tokyo"
	case "KST":
		return "Asia/Seoul"
	case "HKT":
		return "Asia/Hong_Kong"
	case "PKT":
		return "Asia/Karachi"
	case "WIB":
		return "Asia/Jakarta"
	case "AWST":
		return "Australia/Perth"
	case "ACST", "ACDT":
		return "Australia/Adelaide"
	case "AEST", "AEDT":
		return "Australia/Sydney"
	case "NZST", "NZDT":
		return "Pacific/Auckland"
	case "SAST":
		return "Africa/Johannesburg"
	case "WAT":
		return "Africa/Lagos"
	case "CAT":
		return "Africa/Maputo"
	case "EAT":
		return "Africa/Nairobi"
	}
	return ""
}
