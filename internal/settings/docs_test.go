package settings

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualListsEveryVariableWithItsDefault(t *testing.T) {
	content, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	names := strings.Join(regexp.MustCompile(`(?m)^\|[^|]+\|[^|]+\|`).FindAllString(string(content), -1), "\n")
	for v := range newVariables().all() {
		row := "`" + v.name + "`"
		if v.fallback != "" {
			row += " | `" + v.fallback + "` |"
		}
		secretRow := "`" + strings.TrimSuffix(v.name, "_FILE") + "` †"
		if !strings.Contains(names, row) && !strings.Contains(names, secretRow) {
			t.Errorf("docs/settings.md lacks %s", row)
		}
	}
}
