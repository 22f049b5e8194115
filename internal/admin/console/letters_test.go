package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestReplayAndDismiss(t *testing.T) {
	env, _, b := start(t)
	env.Produce(env.Request("one", "delay-for", "30"), env.Request("two", "delay-for", "86400"))
	env.Collect(env.DeadLetters).Await(2)
	b.await("Delivering, with dead letters", "2 open dead letters")

	b.visit("#/dead-letters")
	b.click("#all-shown")
	b.click("#replay")
	b.click("dialog .primary")
	b.await("2 of 2 failed")
	b.fill("dialog textarea", "delay-id: a")
	b.click("dialog .primary")
	b.await("replay them one at a time")
	b.fill("dialog textarea", strings.Repeat(kb.Backspace, 5)+"for: 0")
	b.click("dialog .primary")
	b.await("delay-for: 30 in 1 letter", "delay-for: 86400 in 1 letter")
	b.click("dialog [name=overwrite]")
	b.click("dialog .primary")
	b.await("Replayed 2 dead letters")
	b.awaitFocus("h1")
	if got := strings.Join(kit.Values(env.Collect(env.Target).Await(2)), " "); got != "one two" {
		t.Errorf("got %s", got)
	}

	b.visit("#/dead-letters/0/0")
	b.await("Replay again")
	for _, result := range []string{"Skipped 1 dead letter", "Replayed 1 dead letter"} {
		b.click("#replay")
		b.fill("dialog textarea", "delay-for: 0")
		if strings.HasPrefix(result, "Replayed") {
			b.click("dialog [name=force]")
		}
		b.click("dialog .primary")
		b.await(result)
		b.awaitNoDialog()
	}
	if sent := env.Collect(env.Requests).All(); len(sent) != 5 {
		t.Errorf("the requests are %q", kit.Values(sent))
	}

	env.Produce(env.Request("three", "delay-for", "50"))
	env.Collect(env.DeadLetters).Await(3)
	b.visit("#/dead-letters")
	b.await("1 shown")
	b.click("#all-shown")
	b.click("#dismiss")
	b.click("dialog .primary")
	b.await("Dismissed 1 dead letter")
	b.visit("#/dead-letters?state=dismissed")
	b.await(`"50"`)
	b.visit("#/dead-letters")
	b.await("No open dead letters")
}

func TestAllLettersThatMatchAreReplayedFromAPhone(t *testing.T) {
	env, _, b := start(t)
	const letters = 1050
	requests := []*kgo.Record{env.Request("other", "delay-for", "soon")}
	for n := range letters {
		requests = append(requests, env.Request(fmt.Sprint(n), "delay-for", "30"))
	}
	env.Produce(requests...)
	env.Collect(env.DeadLetters).Await(letters + 1)

	b.do(chromedp.EmulateViewport(360, 740))
	b.visit("#/dead-letters")
	b.fill("[name=reason]", "No Unit"+kb.Enter)
	b.awaitTrue("document.querySelector('[name=reason]').defaultValue === 'No Unit'")
	b.click("#all-shown")
	b.click("#more")
	b.await("100 shown", "50 chosen")
	if b.count("#all-shown:checked") != 0 {
		t.Error("the box for all is ticked, with half of them chosen")
	}
	b.click("#all-matching")
	b.await("1,050 chosen")
	b.click("#replay")
	b.fill("dialog textarea", "delay-for: 0")
	b.click("dialog .primary")
	b.await("Replayed 1,050 dead letters")
	for n, got := range env.Collect(env.Target).Await(letters) {
		if string(got.Value) != fmt.Sprint(n) {
			t.Fatalf("delivery %d is %s", n, got.Value)
		}
	}
}
