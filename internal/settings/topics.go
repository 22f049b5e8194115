package settings

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/delaybridge/delaybridge/delay"
)

const (
	// StateSuffix makes the state topic's default name from a request topic's.
	StateSuffix = ".state"
	// JournalSuffix makes the journal's name from the state topic's.
	JournalSuffix = ".journal"
	// EventsSuffix makes the events topic's default name from a request topic's.
	EventsSuffix = ".events"
	// NoTopic as the events topic turns events off.
	NoTopic = "none"
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// CheckTarget returns nil if messages may be delivered to topic, and otherwise a *delay.Error with
// delay.CodeTargetDenied. It runs for every request, and allocates only to refuse.
func (s Settings) CheckTarget(topic string) error {
	var reason string
	switch {
	case strings.HasPrefix(topic, "__"):
		reason = "starts with __, as Kafka's internal topics do; name another topic"
	case slices.Contains(s.RequestTopics, topic), slices.Contains(s.ETF1Topics, topic):
		reason = "is a request topic; name the topic that your consumers read"
	case topic == s.DeadLetterTopic:
		reason = "is the dead-letter topic; name the topic that your consumers read"
	case s.mayBeStateTopic(topic), s.mayBeStateTopic(strings.TrimSuffix(topic, JournalSuffix)):
		return DenyStateTopic(topic)
	case s.mayBeEventsTopic(topic):
		return DenyEventsTopic(topic)
	case !matchesAny(s.AllowedTargets, topic):
		reason = "is not on the allow list; name another topic, or have it added to BRIDGE_ALLOWED_TARGETS"
	default:
		return nil
	}
	return deny(topic, reason)
}

// CarriesRequests reports whether topic is a request or dead-letter topic, and so can have no other role.
func (s Settings) CarriesRequests(topic string) bool {
	return topic == s.DeadLetterTopic || slices.Contains(s.RequestTopics, topic) || slices.Contains(s.ETF1Topics, topic)
}

// mayBeStateTopic does not depend on the order of the request topics, since the deployment's name for it does not.
func (s Settings) mayBeStateTopic(topic string) bool {
	if s.StateTopic != "" {
		return topic == s.StateTopic
	}
	requests, suffixed := strings.CutSuffix(topic, StateSuffix)
	return suffixed && slices.Contains(s.RequestTopics, requests)
}

// DenyStateTopic is CheckTarget's error for the state topic and its journal.
func DenyStateTopic(topic string) error {
	return deny(topic, "is reserved for the bridge's state; name another topic, or have BRIDGE_STATE_TOPIC set to another")
}

func (s Settings) mayBeEventsTopic(topic string) bool {
	if s.EventsTopic != "" {
		return topic == s.EventsTopic && topic != NoTopic
	}
	requests, suffixed := strings.CutSuffix(topic, EventsSuffix)
	return suffixed && slices.Contains(s.RequestTopics, requests)
}

// DenyEventsTopic is CheckTarget's error for the events topic.
func DenyEventsTopic(topic string) error {
	return deny(topic, "is reserved for the bridge's events; name another topic, or have BRIDGE_EVENTS_TOPIC set to another")
}

func deny(topic, reason string) error {
	return &delay.Error{Code: delay.CodeTargetDenied, Message: fmt.Sprintf("delay-target %q %s", topic, reason)}
}

func matchesAny(globs []string, topic string) bool {
	for _, glob := range globs {
		if glob == "*" {
			return true
		}
		if matched, _ := path.Match(glob, topic); matched {
			return true
		}
	}
	return false
}

func (p *parser) globs(v variable) []string {
	globs := p.nonEmptyList(v)
	for _, glob := range globs {
		// The second test catches regular expressions, and lists with the wrong separator.
		if _, err := path.Match(glob, ""); err != nil || strings.ContainsAny(glob, "(){}|+$; \t\r\n\"'") {
			p.refuse(v, "%q is not a glob; use topic names with *, ? and [a-z], separated by commas", glob)
		}
	}
	return globs
}

func (p *parser) topics(v variable) []string {
	topics := p.nonEmptyList(v)
	for _, topic := range topics {
		p.topic(v, topic)
	}
	return topics
}

func (p *parser) optionalTopic(v variable) string {
	if !v.isSet() {
		return ""
	}
	return p.topic(v, v.text())
}

func (p *parser) eventsTopic(v variable) string {
	switch topic := p.optionalTopic(v); strings.ToLower(topic) {
	case NoTopic:
		return NoTopic
	case "off", "false", "no", "0", "disabled", "null":
		p.refuse(v, "%q would be a topic's name; write none to turn events off", topic)
		return ""
	default:
		return topic
	}
}

func (p *parser) topic(v variable, topic string) string {
	switch {
	case !topicName.MatchString(topic), topic == ".", topic == "..":
		p.refuse(v, "%q is not a topic name; use up to 249 letters, digits, dots, hyphens and underscores", topic)
	case strings.HasPrefix(topic, "__"):
		p.refuse(v, "%q starts with __, as Kafka's internal topics do", topic)
	}
	return topic
}

// checkTopicRoles refuses a topic with two roles. Dead letters sent to a request topic, for one,
// would be refused again without end.
func (p *parser) checkTopicRoles(vars *variables, s Settings) {
	claimedBy := map[string]string{}
	claim := func(v variable, topics ...string) {
		for _, topic := range topics {
			if other, claimed := claimedBy[topic]; claimed {
				p.refuse(v, "%q is also in %s; a topic can have only one role", topic, other)
			}
			claimedBy[topic] = v.name
		}
	}
	claim(vars.RequestTopics, s.RequestTopics...)
	claim(vars.ETF1Topics, s.ETF1Topics...)
	claim(vars.DeadLetterTopic, s.DeadLetterTopic)
	claim(vars.StateTopic, s.StateTopic)
	if s.EventsTopic != "" && s.EventsTopic != NoTopic {
		claim(vars.EventsTopic, s.EventsTopic)
	}
}
