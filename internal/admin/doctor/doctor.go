package doctor

import (
	"context"
	"fmt"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// Level is how grave a finding is.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Skipped Level = "skipped" // it could not be checked
	Warning Level = "warning" // it works, but a promise is at risk
	Failure Level = "failure" // it does not work
)

// Finding is the result of one check. Warnings and failures have a Fix.
type Finding struct {
	Level  Level  `json:"level"`
	Check  string `json:"check"`
	Detail string `json:"detail"`
	Fix    string `json:"mend,omitempty"` // the released name
}

type exam struct {
	settings settings.Settings
	dev      bool
	store    *delaystore.Store
	kafka    *kafkaio.Client
	admin    *admin.Admin
	findings []Finding
}

// Examine runs every check that the servers within reach allow. Dev says that they are those of
// bridge dev, which creates its targets.
func Examine(ctx context.Context, s settings.Settings, store *delaystore.Store, kafka *kafkaio.Client, dev bool) []Finding {
	e := &exam{settings: s, dev: dev, store: store, kafka: kafka, admin: admin.New(s, store, kafka)}
	for _, warning := range s.Warnings {
		e.warn("settings", "See docs/settings.md.", "%s", warning)
	}

	var requestTopics []requestTopic
	kafkaAnswers := e.checkKafka(ctx)
	if kafkaAnswers {
		requestTopics = e.checkRequestTopics(ctx)
		e.checkDeadLetterTopic(ctx)
		e.checkGroup(ctx)
	}
	if !e.checkRedis(ctx) {
		return e.findings
	}
	e.checkLocalClock()
	if kafkaAnswers {
		e.checkTopicIDs(ctx)
		e.checkBrokerClock(ctx, requestTopics)
		e.checkRetention(ctx, requestTopics)
		e.checkTransactions(ctx)
		e.checkStateTopic(ctx)
		e.checkEventsTopic(ctx)
		e.checkJournal(ctx)
		e.checkDelivery(ctx)
	}
	return e.findings
}

func (e *exam) pass(check, format string, args ...any) { e.note(OK, check, "", format, args...) }
func (e *exam) skip(check, format string, args ...any) { e.note(Skipped, check, "", format, args...) }

func (e *exam) warn(check, fix, format string, args ...any) {
	e.note(Warning, check, fix, format, args...)
}

func (e *exam) fail(check, fix, format string, args ...any) {
	e.note(Failure, check, fix, format, args...)
}

func (e *exam) note(level Level, check, fix, format string, args ...any) {
	e.findings = append(e.findings, Finding{level, check, fmt.Sprintf(format, args...), fix})
}
