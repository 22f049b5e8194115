package identity

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/delaystore"
)

const (
	takeover = 1500 * time.Millisecond
	interval = takeover / 6
	step     = 10 * time.Millisecond
)

// actor is an instance in a world. Its phases say when in each interval it beats and renews.
type actor struct {
	presence
	beatPhase, renewPhase time.Duration
	noRedis, noKafka      bool
	heard                 time.Time
}

func (a *actor) stop()   { a.noRedis, a.noKafka = true, true }
func (a *actor) resume() { a.noRedis, a.noKafka = false, false }

// world runs two instances and a Redis in simulated time, and shows the roster what "me" sees.
type world struct {
	*roster
	me, other *actor
	now       time.Time
	skew      time.Duration // of Redis's clock
	hash      map[string]presence
	joining   time.Time
}

// inEveryPhase runs a script once for each way in which the two instances' timers may lie.
func inEveryPhase(t *testing.T, script func(*testing.T, *world)) {
	phases := []time.Duration{0, step, 12 * step, interval - step}
	for n := range len(phases) * len(phases) * len(phases) {
		w := &world{roster: newRoster("me", takeover), now: time.Unix(1_000_000, 0), hash: map[string]presence{}}
		w.me = &actor{presence: presence{ID: "me", Member: "me-1"}, beatPhase: phases[n%4], heard: w.now}
		w.other = &actor{presence: presence{ID: "other", Member: "other-1"}, beatPhase: phases[n/4%4], renewPhase: phases[n/16], heard: w.now}
		if script(t, w); t.Failed() {
			t.Fatalf("with my heartbeats at %v, and the other's at %v and its renewals at %v", w.me.beatPhase, w.other.beatPhase, w.other.renewPhase)
		}
	}
}

// tick reports whether it brought a verdict.
func (w *world) tick() bool {
	w.now = w.now.Add(step)
	phase, redisNow := time.Duration(w.now.UnixNano())%interval, w.now.Add(w.skew).UnixMilli()
	for _, a := range []*actor{w.other, w.me} {
		if phase == a.beatPhase && !a.noKafka {
			a.heard = w.now
		}
		if phase == a.renewPhase && !a.noRedis {
			a.Seen, a.Unheard = redisNow, w.now.Sub(a.heard).Milliseconds()
			w.hash[a.ID] = a.presence
		}
	}
	if phase == w.me.renewPhase && !w.me.noRedis {
		r := record{Deployment: delaystore.Deployment{Now: redisNow, Instances: map[string]delaystore.Presence{}}, instances: slices.Collect(maps.Values(w.hash))}
		for id, p := range w.hash {
			r.Instances[id] = delaystore.Presence{Seen: p.Seen}
		}
		w.observe(look{record: r, sent: w.now, received: w.now, heard: w.me.heard, joining: w.joining})
		return w.verdict().CutOff || len(w.verdict().Silent) > 0
	}
	return false
}

// quiet lets time pass, in which there must be no verdict.
func (w *world) quiet(t *testing.T, d time.Duration) {
	t.Helper()
	for end := w.now.Add(d); w.now.Before(end) && !t.Failed(); {
		if w.tick() {
			t.Errorf("got %+v with %v to go", w.verdict(), end.Sub(w.now))
		}
	}
}

// verdictBetween lets time pass until there is a verdict, which must come within the bounds.
func (w *world) verdictBetween(t *testing.T, least, most time.Duration) Verdict {
	t.Helper()
	w.quiet(t, least-step)
	for end := w.now.Add(most - least + step); w.now.Before(end); {
		if w.tick() {
			return w.verdict()
		}
	}
	t.Errorf("no verdict within %v", most)
	return Verdict{}
}

func wantSilent(t *testing.T, v Verdict, member string, renewing bool) {
	t.Helper()
	if v.CutOff || len(v.Silent) != 1 || v.Silent[0].Member != member || v.Silent[0].Renewing != renewing {
		t.Errorf("got %+v, want %s silent, and renewing %t", v, member, renewing)
	}
}

// The lower bound is the time for which the producer trusts a read.
func TestAMemberIsSilentOnceItsTrustHasLapsedAndSoonAfterTheTakeoverTime(t *testing.T) {
	for name, fault := range map[string]actor{"dead": {noRedis: true, noKafka: true}, "without Redis": {noRedis: true}, "without Kafka": {noKafka: true}} {
		t.Run(name, func(t *testing.T) {
			inEveryPhase(t, func(t *testing.T, w *world) {
				w.quiet(t, time.Second+12*step)
				w.other.noRedis, w.other.noKafka = fault.noRedis, fault.noKafka
				wantSilent(t, w.verdictBetween(t, takeover*2/3, takeover+interval), "other-1", !fault.noRedis)
			})
		})
	}
}

func TestEachMemberIDIsRemovedOnce(t *testing.T) {
	inEveryPhase(t, func(t *testing.T, w *world) {
		for n := 1; n <= 2; n++ {
			w.other.Member = fmt.Sprint("other-", n)
			w.other.resume()
			w.other.heard = w.now // it is answered before it has an id
			w.quiet(t, time.Second)
			w.other.noKafka = true
			v := w.verdictBetween(t, takeover*2/3, takeover+interval)
			if wantSilent(t, v, w.other.Member, true); !t.Failed() {
				w.removed(v.Silent[0])
			}
			w.quiet(t, 10*time.Second)
		}
	})
}

func TestAnOutageThatBothShareMakesNobodySilentOrCutOff(t *testing.T) {
	for name, set := range map[string]func(*actor, bool){
		"of Redis":       func(a *actor, down bool) { a.noRedis = down },
		"of Kafka":       func(a *actor, down bool) { a.noKafka = down },
		"of the machine": func(a *actor, down bool) { a.noRedis, a.noKafka = down, down },
	} {
		t.Run(name, func(t *testing.T) {
			for length := step; length < 2*takeover; length += 9 * step {
				inEveryPhase(t, func(t *testing.T, w *world) {
					w.quiet(t, time.Second+length%interval)
					set(w.me, true)
					set(w.other, true)
					w.quiet(t, length)
					set(w.me, false)
					set(w.other, false)
					w.quiet(t, 3*time.Second)
				})
			}
		})
	}
}

func TestTheOthersHaveTimeToFollowOutOfAnOutage(t *testing.T) {
	inEveryPhase(t, func(t *testing.T, w *world) {
		w.quiet(t, time.Second)
		w.me.stop()
		w.other.stop()
		w.quiet(t, 10*time.Second)
		w.me.resume()
		wantSilent(t, w.verdictBetween(t, outageGrace+takeover, outageGrace+takeover+4*interval), "other-1", false)
	})
}

func TestAMemberThatAloneLosesItsCoordinatorStopsBeforeItIsRemoved(t *testing.T) {
	inEveryPhase(t, func(t *testing.T, w *world) {
		w.quiet(t, time.Second)
		w.me.noKafka = true
		v := w.verdictBetween(t, takeover/2, takeover)
		if unheard := w.now.Sub(w.me.heard); !v.CutOff || len(v.Silent) > 0 || unheard >= takeover {
			t.Errorf("got %+v after %v", v, unheard)
		}
	})
}

func TestAMemberThatNobodyCouldReplaceGoesOnWithoutItsCoordinator(t *testing.T) {
	for name, disable := range map[string]func(*actor){"dead": (*actor).stop, "outside the group": func(a *actor) { a.Member = "" }} {
		t.Run(name, func(t *testing.T) {
			inEveryPhase(t, func(t *testing.T, w *world) {
				w.quiet(t, time.Second)
				disable(w.other)
				w.me.noKafka = true
				w.quiet(t, 10*time.Second)
			})
		})
	}
}

func TestAPredecessorIsSilentOnlyOnceItHasHeldUpAJoin(t *testing.T) {
	inEveryPhase(t, func(t *testing.T, w *world) {
		w.other.stop()
		w.other.Seen = w.now.Add(-time.Minute).UnixMilli()
		w.hash["other"] = w.other.presence
		w.quiet(t, 10*time.Second)
		w.joining = w.now
		wantSilent(t, w.verdictBetween(t, takeover, takeover+interval), "other-1", false)
	})
}

func TestAnInstanceThatNamesNoMemberIsNeverSilent(t *testing.T) {
	inEveryPhase(t, func(t *testing.T, w *world) {
		w.other.Member, w.joining = "", w.now
		w.quiet(t, time.Second)
		w.other.stop()
		w.quiet(t, 10*time.Second)
	})
}

func TestTheLongerOfTwoTakeoverTimesCounts(t *testing.T) {
	for _, its := range []time.Duration{takeover / 3, 10 * takeover} {
		inEveryPhase(t, func(t *testing.T, w *world) {
			w.other.TakeoverAfter = its.Milliseconds()
			w.quiet(t, time.Second)
			w.other.stop()
			longer := max(its, takeover)
			wantSilent(t, w.verdictBetween(t, longer-2*interval, longer+interval), "other-1", false)
		})
	}
}

func TestAJumpOfRedissClockOrAFlushNeitherSilencesNorSavesAMember(t *testing.T) {
	for name, upset := range map[string]func(*world){
		"forward": func(w *world) { w.skew += time.Hour },
		"back":    func(w *world) { w.skew -= time.Hour },
		"flush":   func(w *world) { clear(w.hash) },
	} {
		t.Run(name, func(t *testing.T) {
			inEveryPhase(t, func(t *testing.T, w *world) {
				w.quiet(t, time.Second+13*step)
				upset(w)
				w.quiet(t, 5*time.Second)
				w.other.stop()
				upset(w)
				wantSilent(t, w.verdictBetween(t, takeover/2, takeover+2*interval), "other-1", false)
			})
		})
	}
}

func TestTheRosterForgetsWhoHasGone(t *testing.T) {
	inEveryPhase(t, func(t *testing.T, w *world) {
		w.quiet(t, time.Second)
		w.other.stop()
		delete(w.hash, "other")
		for _, silent := range w.verdictBetween(t, takeover/2, takeover+interval).Silent {
			w.removed(silent)
		}
		if w.quiet(t, interval); len(w.peers) > 0 {
			t.Errorf("it still has %v", w.peers)
		}
	})
}
