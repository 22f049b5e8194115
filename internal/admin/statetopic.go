package admin

import (
	"context"
	"fmt"
)

// addStateTopic repeats what the instances have found, since they may have other rights than this process.
func (a *Admin) addStateTopic(ctx context.Context, s *Stats) {
	switch topic, err := a.store.StateTopic(ctx); {
	case err != nil:
		s.Warnings = append(s.Warnings, fmt.Sprintf("The state topic could not be checked: %v.", err))
	case topic.Off != "":
		s.Warnings = append(s.Warnings, fmt.Sprintf("The state topic is off, so no snapshots are taken, and a rebuild may reach back only as far as the requests' retention: %s. %s", topic.Off, topic.Fix))
	}
}
