package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

// cappedCluster refuses a larger max.message.bytes, as a hosted cluster's policy does.
func cappedCluster(t *testing.T, most int) string {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		topic := request.(*kmsg.CreateTopicsRequest).Topics[0]
		for _, config := range topic.Configs {
			if size, _ := strconv.Atoi(*config.Value); config.Name == "max.message.bytes" && size > most {
				res := request.ResponseKind().(*kmsg.CreateTopicsResponse)
				res.Topics = append(res.Topics, kmsg.CreateTopicsResponseTopic{
					Topic: topic.Topic, ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: new(fmt.Sprint("over the limit of ", most)),
				})
				return res, nil, true
			}
		}
		return nil, nil, false
	})
	return cluster.ListenAddrs()[0]
}

func TestTopicsGetTheMessageSizeThatTheClusterAllows(t *testing.T) {
	t.Parallel()
	for most, c := range map[int]struct{ want, warning string }{
		20 << 20: {"9437184", ""},
		8388608:  {"8388608", "8388608"},
		2 << 20:  {"1048588", "the cluster's default"},
	} {
		t.Run(strconv.Itoa(most), func(t *testing.T) {
			t.Parallel()
			env := kit.New(t, kit.WithKafka(cappedCluster(t, most)), kit.WithoutTopics())
			bridge := inprocess.Start(env)
			client := env.Settings().NewKafka()
			defer client.Close()
			for _, topic := range []string{env.Requests, env.DeadLetters} {
				if config, err := client.TopicConfig(t.Context(), topic, "max.message.bytes"); config["max.message.bytes"] != c.want {
					t.Errorf("%s has %v, want %s: %v", topic, config, c.want, err)
				}
				if warnings := bridge.Log.Lines("caps max.message.bytes", topic, c.warning, "over the limit"); (len(warnings) == 1) != (c.warning != "") {
					t.Errorf("%s got the warnings %q", topic, warnings)
				}
			}
			if got := kit.Run(t, env.Vars, "", kit.Binary(t), "doctor"); !strings.Contains(got.Stdout, "batches of up to "+c.want) {
				t.Errorf("doctor: %+v", got)
			}
		})
	}
}
