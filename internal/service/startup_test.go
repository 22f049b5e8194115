package service

import (
	"context"
	"errors"
	"testing"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/logging"
)

func TestAServerThatHasAnsweredIsNoLongerWaitedFor(t *testing.T) {
	svc := &service{log: logging.New(zap.NewNop())}
	next := errors.New("it is down")
	err := svc.await(t.Context(), "Redis", func(context.Context) (err error) {
		err, next = next, nil
		return err
	})
	if why := *svc.waitingFor.Load(); err != nil || why.Error() != "starting" {
		t.Errorf("got %v, and readiness says %q", err, why)
	}
}
