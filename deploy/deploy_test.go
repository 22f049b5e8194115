// Package deploy_test holds the files in this folder, and their runbooks, to the bridge as it is.
package deploy_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

const manual = "../docs/operations.md"

func read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

type rule struct {
	Alert       string            `yaml:"alert"`
	Expr        string            `yaml:"expr"`
	Annotations map[string]string `yaml:"annotations,omitempty"`
}

type ruleGroup struct {
	Name  string `yaml:"name"`
	Rules []rule `yaml:"rules"`
}

type ruleFile struct {
	Groups []ruleGroup `yaml:"groups"`
}

func alerts(t *testing.T) []rule {
	var file ruleFile
	if err := yaml.Unmarshal(read(t, "alerts.yaml"), &file); err != nil || len(file.Groups) != 1 {
		t.Fatalf("alerts.yaml: %v", err)
	}
	return file.Groups[0].Rules
}

// panels returns the dashboard's queries as rules, with Grafana's variables filled in.
func panels(t *testing.T) (rules []rule) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal(read(t, "dashboard.json"), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("dashboard.json: %v", err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, rule{Alert: "Panel", Expr: strings.ReplaceAll(target.Expr, "$__rate_interval", "1m")})
		}
	}
	return rules
}

func TestPromtoolAcceptsTheRulesAndTheDashboardsQueries(t *testing.T) {
	queries, err := yaml.Marshal(ruleFile{[]ruleGroup{{"dashboard", panels(t)}}})
	if err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"check", "rules", "alerts.yaml"}, {"test", "rules", "testdata/alerts.yaml"}, {"check", "rules", "--lint=none", kit.WriteFile(t, queries)},
	} {
		if got := kit.Run(t, nil, "", kit.Tool(t, "promtool"), args...); got.ExitCode != 0 {
			t.Errorf("promtool %v:\n%s%s", args, got.Stdout, got.Stderr)
		}
	}
}

func TestEveryAlertHasARunbookAndACaseInWhichItFires(t *testing.T) {
	for _, alert := range alerts(t) {
		if !bytes.Contains(read(t, manual), []byte("\n### "+alert.Alert+"\n")) || alert.Annotations["runbook"] != "docs/operations.md#"+strings.ToLower(alert.Alert) {
			t.Errorf("%s has no runbook, or does not link to it", alert.Alert)
		}
		if !bytes.Contains(read(t, "testdata/alerts.yaml"), []byte(`"`+alert.Alert+`"`)) {
			t.Errorf("%s never fires in testdata/alerts.yaml", alert.Alert)
		}
	}
}

func TestEveryAlertKeepsDeploymentsApart(t *testing.T) {
	for _, alert := range alerts(t) {
		if strings.Count(alert.Expr, " by (") != strings.Count(alert.Expr, " by (job, namespace") {
			t.Errorf("%s does not group by job and namespace: %s", alert.Alert, alert.Expr)
		}
	}
}

// everyMetric takes a bridge through enough trouble that each of its metrics has a series.
func everyMetric(t *testing.T) kit.Metrics {
	env := kit.New(t)
	bridge := inprocess.Start(env)
	env.Produce(env.Request("", "delay-for", "1h"))
	env.AwaitCommitted()
	bridge.Stop()

	env.Produce(env.Request("expires unread", "delay-for", "1h"))
	env.DeleteRecords(env.Requests, 0, 2)
	env.Produce(env.Request("delivered", "delay-for", "0"), env.Request("refused"))
	bridge.Start()
	for _, name := range []string{"offsets_lost_total", "deliveries_total", "dead_letters_total"} {
		bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_"+name)
	}
	bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_request_retention_seconds")
	env.AwaitCommitted()
	env.LeaveTransactionOpen(env.Request("hidden", "delay-for", "1h"))
	bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_open_transaction_seconds")
	return bridge.Metrics()
}

func TestQueriesAndTheManualNameTheMetricsThatAreServed(t *testing.T) {
	served := everyMetric(t)
	selector, matcher := regexp.MustCompile(`\b(delaybridge_\w+)(\{[^}]*\})?`), regexp.MustCompile(`(\w+)="([^"$]+)"`)
	for _, query := range append(alerts(t), panels(t)...) {
		for _, used := range selector.FindAllStringSubmatch(query.Expr, -1) {
			var labels []string
			for _, pair := range matcher.FindAllStringSubmatch(used[2], -1) {
				labels = append(labels, pair[1], pair[2])
			}
			if len(served.Select(used[1], labels...)) == 0 {
				t.Errorf("%s is not served, but is in %s", used[0], query.Expr)
			}
		}
	}

	documented := make(map[string]bool)
	table := string(read(t, "../docs/metrics.md"))
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` ").FindAllStringSubmatch(table, -1) {
		if documented[row[1]] = true; len(served.Select("delaybridge_"+row[1]))+len(served.Select("delaybridge_"+row[1]+"_count")) == 0 {
			t.Errorf("%s is in the manual, but is not served", row[1])
		}
	}
	histogramPart := regexp.MustCompile(`_(bucket|sum|count)$`)
	for _, sample := range served {
		if name, ours := strings.CutPrefix(string(sample.Metric["__name__"]), "delaybridge_"); ours && !documented[histogramPart.ReplaceAllString(name, "")] {
			t.Errorf("%s is served, but is not in the manual", name)
		}
	}
}

func TestTheManifestsSettingsAreAccepted(t *testing.T) {
	var vars map[string]string
	for decoder := yaml.NewDecoder(bytes.NewReader(read(t, "kubernetes.yaml"))); ; {
		var object struct {
			Kind string
			Data map[string]string
		}
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if object.Kind == "ConfigMap" {
			vars = object.Data
		}
	}
	secrets := map[string]string{"redis-url": "redis://:pw@redis:6379", "api-token": "token"}
	for name, value := range vars {
		if strings.HasSuffix(name, "_FILE") {
			vars[name] = kit.WriteFile(t, []byte(secrets[path.Base(value)]))
		}
	}
	s, err := settings.FromMap(vars)
	if _, password := s.Redis.Credentials(); err != nil || len(s.Warnings) > 0 || s.APIToken.Value() != "token" || password != "pw" || s.HTTPAddr != ":8080" {
		t.Errorf("got %v, with the warnings %v", err, s.Warnings)
	}
}

func TestTheManifestIsTheChartsAndTheChartTakesValues(t *testing.T) {
	helm := kit.Tool(t, "helm")
	if got := kit.Run(t, nil, "", helm, "lint", "--strict", "helm"); got.ExitCode != 0 {
		t.Errorf("helm lint:\n%s%s", got.Stdout, got.Stderr)
	}
	if got := kit.Run(t, nil, "", "../scripts/manifest.sh"); got.Stdout != string(read(t, "kubernetes.yaml")) {
		t.Errorf("kubernetes.yaml is out of date; run make manifest\n%s", got.Stderr)
	}

	got := kit.Run(t, nil, "", helm, "template", "billing", "helm", "--set", "env.BRIDGE_DELIVERY=exactly-once,secretFiles.BRIDGE_API_TOKEN_FILE=null",
		"--set", "serviceAccountName=msk,nodeSelector.pool=quiet,extraVolumes[0].name=cluster-ca")
	for _, want := range []string{`BRIDGE_DELIVERY: "exactly-once"`, "app.kubernetes.io/instance: billing", `serviceAccountName: "msk"`, "pool: quiet", "- name: cluster-ca"} {
		if !strings.Contains(got.Stdout, want) || strings.Contains(got.Stdout, "api-token") {
			t.Fatalf("wanted %s and no token in:\n%s%s", want, got.Stdout, got.Stderr)
		}
	}
	if got := kit.Run(t, nil, "", helm, "template", "billing", "helm", "--set", "replica=3"); !strings.Contains(got.Stderr, "replica") {
		t.Errorf("a misspelt value gave status %d and %q", got.ExitCode, got.Stderr)
	}
}
