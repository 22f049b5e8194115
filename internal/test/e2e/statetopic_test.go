package e2e

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/dev/embedded"
	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func TestTheStateTopicWorksOnTheEmbeddedKafka(t *testing.T) {
	t.Parallel()
	kafka, err := embedded.StartKafka("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(kafka.Close)
	env := kit.New(t, kit.WithKafka(kafka.Addr()))
	inprocess.Start(env).AwaitLog("the state topic is on")
	if records := env.Collect(env.Requests + ".state").All(); len(records) < 2 || string(records[0].Key) != "owner" {
		t.Errorf("the topic has %q, want its owner and then marks", kit.Values(records))
	}
}
