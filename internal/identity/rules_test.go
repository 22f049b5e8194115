package identity

import (
	"slices"
	"testing"

	"github.com/delaybridge/delaybridge/delaystore"
)

func TestAClusterIsKnownByItsIDAndOneMoreSign(t *testing.T) {
	recorded := Owner{Cluster: "c", Brokers: []string{"a:1", "b:1"}, Topics: map[string]string{"requests": "r", "dead": "d", "no id": ""}}
	for name, c := range map[string]struct {
		found Owner
		same  bool
	}{
		"recreated topics":           {Owner{Cluster: "c", Brokers: []string{"b:1"}, Topics: map[string]string{"requests": "new"}}, true},
		"new addresses":              {Owner{Cluster: "c", Brokers: []string{"z:1"}, Topics: map[string]string{"requests": "new", "dead": "d"}}, true},
		"only the id":                {Owner{Cluster: "c", Brokers: []string{"z:1"}, Topics: map[string]string{"requests": "new"}}, false},
		"only the id, no topic ids":  {Owner{Cluster: "c", Brokers: []string{"z:1"}, Topics: map[string]string{"no id": ""}}, false},
		"another id at that address": {Owner{Cluster: "other", Brokers: recorded.Brokers, Topics: recorded.Topics}, false},
	} {
		if got := recorded.sameKafka(c.found); got != c.same {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestMembersAnswerOnlyToTheirElders(t *testing.T) {
	for name, c := range map[string]struct {
		members []Member
		want    map[string]string
	}{
		"newcomers come last": {
			[]Member{{ID: "a"}, {ID: "b"}, {ID: "y", Since: 9}, {ID: "z", Since: 5}},
			map[string]string{"z": "", "y": "z", "a": "zy", "b": "zy"},
		},
		"newcomers do not vouch for each other": {
			[]Member{{ID: "c"}, {ID: "b"}, {ID: "a"}},
			map[string]string{"a": "", "b": "a", "c": "a"},
		},
	} {
		g := group{members: slices.SortedFunc(slices.Values(c.members), bySeniority)}
		for id, want := range c.want {
			elders, found := g.elders(id)
			got := ""
			for _, elder := range elders {
				got += elder.ID
			}
			if got != want || !found {
				t.Errorf("%s: %s answers to %q, want %q", name, id, got, want)
			}
		}
	}
}

func TestAPresenceAdvancesAfterAFailoverToASlowerClock(t *testing.T) {
	at := func(now, seen int64) record {
		return record{Deployment: delaystore.Deployment{Now: now, Instances: map[string]delaystore.Presence{"a": {Seen: seen}}}}
	}
	in := &Instance{seen: make(map[string]bool)}
	in.note(at(100_000, 99_900))
	if in.note(at(40_000, 99_900)); in.sawAdvance(Member{ID: "a"}) {
		t.Error("a presence that stands still has advanced")
	}
	if in.note(at(40_500, 40_400)); !in.sawAdvance(Member{ID: "a"}) {
		t.Error("a renewed presence has not advanced")
	}
}
