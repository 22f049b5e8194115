package checker

import "testing"

func TestRepeats(t *testing.T) {
	unique := Request{ID: "a", UniqueFor: 4000, Timing: Timing{For: 2000}}
	ensure := Request{ID: "a", Ensure: true, Timing: Timing{For: 2000}}
	changed := ensure
	changed.Serial++

	// twice sends two requests, and delivers those that are named.
	twice := func(first, second Request, at int64, delivered ...int) func(*story) {
		return func(s *story) {
			sent := []Request{s.send(0, 0, first), s.send(at, 0, second)}
			for _, n := range delivered {
				s.write(sent[n], 1, sent[n].Timestamp+2000, sent[n].Timestamp+2000)
			}
		}
	}
	said := func(kind EventKind, about int) func(*story) {
		return func(s *story) { s.say(kind, 3000, s.Requests[about], 1, s.Requests[about].Timestamp+2000) }
	}
	received := func(s *story) { s.receipt(s.Requests[0], &s.Outputs[0], 2010) }
	ignoredOnce := then(twice(unique, unique, 500, 0), received)

	try(t, map[string]trial{
		"in the window":                    {twice(unique, unique, 3999, 0), nil},
		"in the window, and delivered":     {twice(unique, unique, 3999, 0, 1), verdict{Unignored: 1}},
		"in the window, and it replaces":   {twice(unique, unique, 500, 1), verdict{Lost: 1, Unignored: 1}},
		"after the window, and ignored":    {twice(unique, unique, 4000, 0), verdict{Lost: 1}},
		"ensured as it stands":             {twice(ensure, ensure, 2000, 0), nil},
		"ensured, and begun again":         {twice(ensure, ensure, 500, 1), verdict{Lost: 1, Unignored: 1}},
		"ensured after its end":            {twice(ensure, ensure, 2001, 0), verdict{Lost: 1}},
		"a changed ensure does not stop":   {twice(ensure, changed, 500, 0, 1), verdict{Uncancelled: 1}},
		"nor need it, while Redis is full": {then(twice(ensure, changed, 500, 0, 1), filled(400, 3000)), nil},
		"ensured after a cancel": {func(s *story) {
			s.cancelOf(s.send(0, 0, ensure), 100, 0)
			s.send(200, 0, ensure)
		}, verdict{Lost: 1}},
		"said to be ignored":      {then(ignoredOnce, said(Ignored, 1)), nil},
		"not said to be ignored":  {ignoredOnce, verdict{MissingEvent: 1}},
		"said twice":              {then(ignoredOnce, said(Ignored, 1), said(Ignored, 1)), verdict{RepeatedEvent: 1}},
		"said of the one to keep": {then(ignoredOnce, said(Ignored, 1), said(Ignored, 0)), verdict{FalseEvent: 1}},
	})
}
