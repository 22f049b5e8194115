//go:build chaos

package chaos

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// withACLs lets the private broker refuse writes to one topic, and nothing else.
var withACLs = map[string]string{
	"authorizer.class.name":          "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	"allow.everyone.if.no.acl.found": "true",
	// Controllers must elect a leader before there are ACLs to read, so they log in as a super user.
	"super.users":                        "User:controller",
	"listener.security.protocol.map":     "PLAINTEXT:PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
	"sasl.mechanism.controller.protocol": "PLAIN",

	"listener.name.controller.sasl.enabled.mechanisms": "PLAIN",
	"listener.name.controller.plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required ` +
		`username="controller" password="test" user_controller="test";`,
}

// outage makes the failing target fail. It is missing the first time, and after that
// forbidden, since deleting it would take the evidence too.
type outage struct {
	env     *kit.Env
	created bool
}

func (o *outage) set(ctx context.Context, failing bool) error {
	switch {
	case !o.created && failing:
		return nil
	case !o.created:
		return o.create(ctx)
	case failing:
		return o.add(ctx, o.denial())
	}
	results, err := o.env.Admin.DeleteACLs(ctx, o.denial())
	for _, result := range results {
		err = errors.Join(err, result.Err)
	}
	return err
}

func (o *outage) create(ctx context.Context) error {
	// A topic that has any ACL allows only what one names.
	if err := o.add(ctx, o.acl().Allow("User:*").AllowHosts("*").Operations(kadm.OpAll)); err != nil {
		return err
	}
	config := make(map[string]*string)
	for name, value := range brokerTime {
		config[name] = &value
	}
	_, err := o.env.Admin.CreateTopic(ctx, targetPartitions, -1, config, topicOf(o.env, checker.Failing))
	if o.created = err == nil || errors.Is(err, kerr.TopicAlreadyExists); o.created {
		return nil
	}
	return err
}

func (o *outage) acl() *kadm.ACLBuilder {
	return kadm.NewACLs().Topics(topicOf(o.env, checker.Failing)).ResourcePatternType(kadm.ACLPatternLiteral)
}

func (o *outage) denial() *kadm.ACLBuilder {
	return o.acl().Deny("User:*").DenyHosts("*").Operations(kadm.OpWrite)
}

func (o *outage) add(ctx context.Context, acl *kadm.ACLBuilder) error {
	results, err := o.env.Admin.CreateACLs(ctx, acl)
	for _, result := range results {
		err = errors.Join(err, result.Err)
	}
	return err
}
