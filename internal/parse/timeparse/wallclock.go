package timeparse

import (
	"errors"
	"strings"
	"time"
)

var (
	errNoZone       = errors.New("has no offset; add one such as Z or +01:00, or set delay-timezone")
	errNoClock      = errors.New("has no time of day or offset; add them, as in 2030-01-31T09:00:00Z, or set delay-timezone")
	errAbbreviation = errors.New("has a zone abbreviation that is ambiguous or not in use on that date; write an offset such as -06:00, or set delay-timezone")
	errUnknownZone  = errors.New("names an unknown time zone; write an offset such as +01:00")
	errSkipped      = errors.New("is skipped by a clock change in that zone; write an offset, or another time")
	errRepeated     = errors.New("happens twice in that zone, at a clock change; write an offset to say which")
)

// place turns a clock reading into an instant. What the text says about its
// zone comes first, most exact first, and fallback last.
func (s *stamp) place(wall time.Time, fallback *time.Location) (time.Time, error) {
	if s.hasOffset {
		return wall.Add(-time.Duration(s.offset) * time.Second), nil
	}
	switch s.abbreviation {
	case "Z", "UT", "UTC", "GMT":
		return wall, nil
	}
	zone := fallback
	if s.zoneName != "" {
		var err error
		if zone, err = Zone(s.zoneName); err != nil {
			return time.Time{}, errUnknownZone
		}
	}
	switch {
	case s.abbreviation != "":
		return placeByAbbreviation(wall, s.abbreviation, zone)
	case zone == nil && s.hasClock:
		return time.Time{}, errNoZone
	case zone == nil:
		return time.Time{}, errNoClock
	}

	instants := instantsShowing(wall, zone)
	switch {
	case len(instants) == 1, len(instants) > 1 && !s.hasClock:
		return instants[0], nil
	case len(instants) > 1:
		return time.Time{}, errRepeated
	case s.hasClock:
		return time.Time{}, errSkipped
	}
	// A day whose midnight is skipped starts when the old clock would show it.
	_, before := wall.Add(-day).In(zone).Zone()
	return wall.Add(-time.Duration(before) * time.Second), nil
}

// placeByAbbreviation accepts an abbreviation only if it is in force at that
// time. People write EST in July and mean New York's time, an hour away.
func placeByAbbreviation(wall time.Time, abbreviation string, zone *time.Location) (time.Time, error) {
	candidates := []*time.Location{zone}
	if name := abbreviationHome(abbreviation); name != "" {
		if home, err := Zone(name); err == nil {
			candidates = append(candidates, home)
		}
	}
	for _, candidate := range candidates {
		if candidate == nil {
			continue
		}
		for _, instant := range instantsShowing(wall, candidate) {
			if name, _ := instant.Zone(); strings.EqualFold(name, abbreviation) {
				return instant, nil
			}
		}
	}
	return time.Time{}, errAbbreviation
}

// instantsShowing returns, in order, the instants at which the clocks of zone
// show wall: none in a gap, two in a repeated hour. time.Date would pick one
// without saying so.
func instantsShowing(wall time.Time, zone *time.Location) []time.Time {
	var instants []time.Time
	for _, nearby := range [...]time.Time{wall.Add(-day), wall.Add(day)} {
		_, offset := nearby.In(zone).Zone()
		instant := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := instant.Zone(); actual == offset && (instants == nil || !instant.Equal(instants[0])) {
			instants = append(instants, instant)
		}
	}
	return instants
}
