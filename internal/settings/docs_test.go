package settings

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualListsEveryVariableWithItsDefault(t *testing.T) {
	content, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(content)
	for v := range newVariables().all() {
		row := "| `" + v.name + "`"
		if v.fallback != "" {
			row += " | `" + v.fallback + "` |"
		}
		secretRow := "| `" + strings.TrimSuffix(v.name, "_FILE") + "` †"
		if !strings.Contains(manual, row) && !strings.Contains(manual, secretRow) {
			t.Errorf("docs/settings.md lacks %s", row)
		}
	}
}
