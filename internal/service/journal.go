package service

import (
	"context"
	"errors"

	"github.com/delaybridge/delaybridge/internal/journal"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// prepareJournal refuses to start rather than deliver with less than the promise that was asked for.
func (svc *service) prepareJournal(ctx context.Context) error {
	// The journal is named after the state topic, and so is this deployment's if that is.
	stateTopic, cause, fix, err := svc.state.Claim(ctx)
	if cause != "" {
		err = &journal.Obstacle{Cause: "it needs the state topic, and " + cause, Fix: fix}
	}
	if err == nil {
		if svc.journal == nil {
			svc.journal = journal.New(stateTopic, svc.settings, svc.kafka, svc.store, svc.log)
		}
		err = svc.journal.Prepare(ctx)
	}
	if obstacle, lasts := errors.AsType[*journal.Obstacle](err); lasts {
		return settings.Invalid("BRIDGE_DELIVERY", "exactly-once cannot work: "+obstacle.Error())
	}
	if err == nil {
		svc.poller.UseJournal(svc.journal)
	}
	return err
}
