package service

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// whilePresent runs work with this instance's presence kept in Redis. The presence outlasts the
// drain, so that no other deployment takes the namespace while deliveries are in flight.
func (svc *service) whilePresent(ctx context.Context, work func(context.Context) error) error {
	present, withdraw := context.WithCancel(context.WithoutCancel(ctx))
	defer withdraw()
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return svc.identity.Run(present) })
	parts.Go(func() error {
		defer withdraw()
		return work(ctx)
	})
	return parts.Wait()
}
