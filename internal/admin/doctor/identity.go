package doctor

import (
	"context"
	"errors"

	"github.com/delaybridge/delaybridge/internal/identity"
)

// checkIdentity looks at whose the namespace is, and at whether its instances agree.
func (e *exam) checkIdentity(ctx context.Context) {
	group, err := e.admin.CheckStore(ctx)
	switch wrong, _ := errors.AsType[*identity.WrongStoreError](err); {
	case wrong != nil && wrong.OtherKafka:
		e.fail("store", "Correct BRIDGE_KAFKA_BROKERS, BRIDGE_REDIS_URL or BRIDGE_NAMESPACE. To move the deployment to this cluster, stop it and run bridge adopt.", "%v", err)
	case err != nil:
		e.warn("store", "Start the bridge, or give this command the same BRIDGE_REDIS_URL and BRIDGE_NAMESPACE as it has.", "%v", err)
	case group != "" && group != e.settings.Group:
		e.warn("store", "Give this command the bridge's BRIDGE_GROUP. To rename the group, stop all its instances first.",
			"the namespace %q belongs to the group %q, and not to %q", e.settings.Namespace, group, e.settings.Group)
	default:
		e.pass("store", "the namespace %q belongs to this deployment", e.settings.Namespace)
	}

	differences, err := identity.Differences(ctx, e.store)
	if err != nil {
		e.skip("instances", "%v", err)
	}
	for _, difference := range differences {
		e.warn("instances", "Give every instance the same value, or let the rolling change finish.", "%s", difference)
	}
	if upgrade, err := identity.UnfinishedUpgrade(ctx, e.store); err != nil {
		e.skip("upgrade", "%v", err)
	} else if upgrade != "" {
		e.warn("upgrade", "Stop the instances of the earlier release; see docs/upgrading.md.", "%s", upgrade)
	}
}
