package console_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/testkit"
	"github.com/delaybridge/delaybridge/internal/testkit/inprocess"
)

// The tests run one at a time, since each has a browser of its own.
func start(t *testing.T, vars ...testkit.Vars) (*testkit.Env, *testkit.Instance, *browser) {
	env := testkit.New(t)
	bridge := inprocess.Start(env, vars...)
	return env, bridge, openBrowser(t, bridge.URL)
}

func scheduleRoute(id string) string {
	return "#/schedules/" + base64.RawURLEncoding.EncodeToString([]byte(id))
}

func TestSignInThenEmptyAndErrorStates(t *testing.T) {
	_, bridge, b := start(t, testkit.Vars{"BRIDGE_API_TOKEN": "right"})
	b.await("API token")
	b.press("wrong" + kb.Enter)
	b.await("did not accept")
	b.press("right" + kb.Enter)
	b.await("Delivering", "Nothing is pending", "Sign out")
	b.visit("#/dead-letters")
	b.await("No dead letters")
	b.visit("#/")
	b.await("Delivering")

	bridge.Stop()
	b.await("Out of date", "not answering")
	b.visit("#/schedules")
	b.await("could not be loaded")
	bridge.Start()
	bridge.AwaitReady()
	b.click("[role=alert] button")
	b.await("Nothing is pending")
	b.click("#sign-out")
	b.await("API token")
}

func TestScheduleMoveAndDeliver(t *testing.T) {
	env, _, b := start(t)
	b.click("#compose")
	b.fill("[name=target]", env.Target)
	b.fill("main [name=id]", "order-42")
	b.fill("[name=value]", "hello")
	b.fill("[name=headers]", "trace: abc")
	b.fill("[name=for]", "30")
	b.await("no unit")
	b.press("m")
	b.await("in 30 min")
	b.press(kb.Enter)
	b.await("Next due times", "hello", "abc")

	b.click("#move")
	b.fill("dialog [name=when]", "49h30m"+kb.Enter)
	b.await("in 2 d 1 h")
	b.click("#deliver")
	b.click("dialog .primary")
	b.await("Not pending")
	if got := env.Collect(env.Target).AwaitValue("hello"); got.Header("trace") != "abc" || got.Header("delayed-id") != "order-42" {
		t.Errorf("got %+v", got.Record)
	}
}

func TestFindAndCancelByKeyboard(t *testing.T) {
	env, _, b := start(t)
	env.Produce(env.Request("v", "delay-id", "..", "delay-every", "1h"))
	env.AwaitCommitted()
	b.find("..")
	b.await("every 1h")
	b.press(kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	b.await("Cancel this schedule?")
	b.press(kb.Enter) // the focus starts on "Go back"
	testkit.Eventually(t, "the dialog to close", func() bool { return b.count("dialog") == 0 })
	if sent := env.Collect(env.Requests).All(); len(sent) != 1 {
		t.Fatalf("%d requests were sent before anything was confirmed", len(sent)-1)
	}
	b.press(kb.Enter)
	b.await("Cancel this schedule?")
	b.press(kb.Tab + kb.Enter)
	b.await("was cancelled at")
}

func TestAStalePageCannotBringBackAnOldMessage(t *testing.T) {
	env, _, b := start(t)
	env.Produce(env.Request("first", "delay-id", "a", "delay-for", "1h"))
	env.AwaitCommitted()
	b.visit(scheduleRoute("a"))
	b.await("first")
	env.Produce(env.Request("second", "delay-id", "a", "delay-for", "1h"))
	env.AwaitCommitted()
	b.click("#deliver")
	b.click("dialog .primary")
	b.await("replaced since it was loaded")
}

func TestPageAndReplay(t *testing.T) {
	env, _, b := start(t)
	var requests []*kgo.Record
	for n := range 70 {
		requests = append(requests, env.Request("", "delay-id", fmt.Sprint("job-", n), "delay-for", "1h"))
	}
	env.Produce(append(requests, env.Request("one", "delay-for", "30"), env.Request("two", "delay-for", "40"))...)
	env.AwaitCommitted()
	env.Collect(env.DeadLetters).Await(2)

	b.find("job-")
	b.await("50 shown")
	b.click(".card-foot button")
	b.await("70 shown")

	b.visit("#/dead-letters")
	b.await("no unit")
	b.click("thead input")
	b.click("#replay")
	b.click("dialog .primary")
	b.await("2 of 2 could not be sent")
	b.fill("dialog textarea", "delay-for: 0")
	b.click("dialog .primary")
	b.await("Replayed 2 dead letters")
	if got := strings.Join(testkit.Values(env.Collect(env.Target).Await(2)), " "); got != "one two" {
		t.Errorf("got %s", got)
	}
}

func TestUsersTextStaysTextAndFitsANarrowScreen(t *testing.T) {
	env, _, b := start(t)
	markup := `<b class="markup">bold</b>`
	id := markup + "\u202e" + strings.Repeat("x", 200)
	target := strings.Repeat("t", 200)
	env.Produce(
		env.Request(markup, "delay-id", id, "delay-for", "1h", "delay-target", target, markup, markup),
		env.Request("\x89PNG\x00", "delay-id", "\xff\xfe", "delay-for", "1h"),
		env.Request(markup, "delay-id", id, "delay-for", markup, "delay-target", markup+target))
	env.AwaitCommitted()
	env.Collect(env.DeadLetters).Await(1)

	b.do(chromedp.EmulateViewport(360, 740))
	for _, page := range []struct{ route, text string }{
		{"#/schedules", markup + `\u{202e}`}, {"#/", "Pending by target"}, {scheduleRoute(id), "26 B of text"},
		{scheduleRoute("\xff\xfe"), "89 50 4e 47 00"}, {"#/dead-letters", markup}, {"#/dead-letters/0/0", "Set aside"},
		{"#/find?id=" + markup + "y", "Not pending"}, {"#/new", "Target topic"},
	} {
		b.visit(page.route)
		b.await(page.text)
		if b.count(".markup") > 0 {
			t.Errorf("%s made an element of a user's text", page.route)
		}
		if extra := evaluate[int](b, "document.documentElement.scrollWidth - innerWidth"); extra > 0 {
			t.Errorf("%s is %d pixels too wide", page.route, extra)
		}
	}
}
