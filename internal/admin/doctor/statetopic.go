package doctor

import "context"

// checkStateTopic repeats what the instances have found, since only writing shows whether the topic works.
func (e *exam) checkStateTopic(ctx context.Context) {
	const check = "state-topic"
	switch topic, err := e.store.StateTopic(ctx); {
	case err != nil:
		e.skip(check, "%v", err)
	case topic.Off != "":
		e.warn(check, topic.Fix, "it is off, so no snapshots are taken: %s", topic.Off)
	case topic.Name == "":
		e.skip(check, "no instance has tried it yet")
	default:
		e.pass(check, "%s is on", topic.Name)
		if found, err := e.kafka.Topic(ctx, topic.Name); err == nil {
			e.checkOwnReplicas(ctx, found)
		}
	}
}
