package e2e

import (
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

type composeService struct {
	Environment map[string]string
	Ports       []struct {
		HostIP    string `json:"host_ip"`
		Target    int
		Published string
	}
}

func TestTheComposeFileIsValidAndItsPartsFitTogether(t *testing.T) {
	t.Parallel()
	file := filepath.Join(kit.Root(), "docker-compose.yml")
	rendered := kit.Run(t, nil, "", kit.Tool(t, "docker-compose"), "--file", file, "--profile", "pair", "config", "--format", "json")
	var stack struct{ Services map[string]composeService }
	if err := json.Unmarshal([]byte(rendered.Stdout), &stack); err != nil {
		t.Fatalf("%v: %s", err, rendered.Stderr)
	}
	kafka, redis, bridge := stack.Services["kafka"], stack.Services["redis"], stack.Services["bridge"]
	s, err := settings.FromMap(bridge.Environment)
	if err != nil || len(s.Warnings) > 0 {
		t.Fatalf("the bridge's settings give %v and the warnings %q", err, s.Warnings)
	}

	advertised, listeners := kafka.Environment["KAFKA_ADVERTISED_LISTENERS"], kafka.Environment["KAFKA_LISTENERS"]
	for claim, holds := range map[string]bool{
		"Kafka advertises the bridge's broker":  strings.Contains(advertised, "INTERNAL://"+s.KafkaBrokers[0]),
		"Kafka advertises its published port":   strings.Contains(advertised, "HOST://127.0.0.1:"+kafka.Ports[0].Published),
		"Kafka publishes its host listener":     strings.Contains(listeners, "HOST://:"+strconv.Itoa(kafka.Ports[0].Target)),
		"the bridge names the Redis service":    s.Redis.Addrs[0] == "redis:"+strconv.Itoa(redis.Ports[0].Target),
		"the console needs no token":            s.AssumeLoopback,
		"the bridge listens where it publishes": s.HTTPAddr == ":"+strconv.Itoa(bridge.Ports[0].Target),
	} {
		if !holds {
			t.Errorf("it is not so that %s", claim)
		}
	}
	for name, service := range stack.Services {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes port %s beyond loopback", name, port.Published)
			}
		}
	}
}
