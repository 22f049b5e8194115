//go:build chaos

package chaos

import (
	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// brokerTime has the broker stamp deliveries too, so that the bridge does not vouch for its own punctuality.
var brokerTime = kit.TopicConfig{"message.timestamp.type": "LogAppendTime"}

// eventPartitions is as many as the bridge would create.
const eventPartitions = 16

func topicOf(env *kit.Env, target checker.Target) string {
	if target == checker.Main {
		return env.Target
	}
	return env.Topic(target.String())
}

// targetOf returns checker.Targets for a topic that is none of them.
func targetOf(env *kit.Env, topic string) (target checker.Target) {
	for target < checker.Targets && topicOf(env, target) != topic {
		target++
	}
	return target
}

// createTopics leaves the failing target missing.
func createTopics(env *kit.Env) {
	env.CreateTopic(env.Requests, requestPartitions, brokerTime)
	env.CreateTopic(env.DeadLetters, 1, brokerTime)
	env.CreateTopic(env.Events, eventPartitions, brokerTime)
	for _, target := range []checker.Target{checker.Main, checker.Paused, checker.Limited} {
		env.CreateTopic(topicOf(env, target), targetPartitions, brokerTime)
	}
}
