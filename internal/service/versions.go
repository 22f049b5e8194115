package service

import (
	"context"
	"fmt"

	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// checkVersions refuses brokers that lack what the bridge needs, or are of two clusters.
func (svc *service) checkVersions(ctx context.Context) error {
	_, err := svc.kafka.CheckVersions(ctx, svc.settings.Compression)
	if kafkaio.IsUnsupported(err) {
		return settings.Invalid("BRIDGE_KAFKA_BROKERS", fmt.Sprintf("%v; see Brokers in docs/deployment.md", err))
	}
	return identity.RefuseOtherCluster(err)
}
