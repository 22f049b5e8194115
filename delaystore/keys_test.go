package delaystore

import (
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
)

func TestTheScriptsKnowWhichShardHasTheOtherTagForItsOwnIDs(t *testing.T) {
	prelude, _ := luaFiles.ReadFile("lua/prelude.lua")
	if want := "'{" + hashTags[entry.ShardOf("{w}")] + "}:state'"; !strings.Contains(string(prelude), want) {
		t.Errorf("the prelude does not name %s", want)
	}
}
