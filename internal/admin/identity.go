package admin

import (
	"context"

	"github.com/delaybridge/delaybridge/internal/identity"
)

// CheckStore is identity.CheckStore for this Admin's Kafka and Redis.
func (a *Admin) CheckStore(ctx context.Context) (group string, err error) {
	return identity.CheckStore(ctx, a.settings, a.kafka, a.store)
}
