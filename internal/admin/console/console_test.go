package console_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

// The tests run one at a time, since each has a browser of its own.
func start(t *testing.T, vars ...kit.Vars) (*kit.Env, *kit.Instance, *browser) {
	env := kit.New(t)
	bridge := inprocess.Start(env, vars...)
	return env, bridge, openBrowser(t, bridge.URL)
}

func scheduleRoute(id string) string {
	return "#/schedules/" + base64.RawURLEncoding.EncodeToString([]byte(id))
}

func TestSignInThenEmptyAndErrorStates(t *testing.T) {
	_, bridge, b := start(t, kit.Vars{"BRIDGE_API_TOKEN": "right"})
	b.await("API token")
	b.visit("#/new")
	b.await("API token")
	if text := b.text(); strings.Contains(text, "New schedule") {
		t.Errorf("signed out, the page says:\n%s", text)
	}
	b.visit("#/")
	b.fill("[name=token]", "  "+kb.Enter)
	b.await("only spaces")
	b.press("wrong" + kb.Enter)
	b.await("did not accept")
	b.press("right" + kb.Enter)
	b.await("Delivering", "Nothing is pending", "Sign out")
	b.visit("#/dead-letters")
	b.await("No open dead letters")
	b.visit("#/")
	b.await("Delivering")

	bridge.Stop()
	b.await("Out of date", "not answering")
	b.visit("#/schedules")
	b.await("could not be loaded")
	bridge.Start()
	bridge.AwaitReady()
	b.await("Nothing is pending")
	b.click("#sign-out")
	b.await("API token")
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
		{"#/find?id=" + markup + "y", "Not pending"}, {"#/new", "Target topic"}, {"#/targets", target},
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

	b.do(chromedp.EmulateViewport(820, 740))
	for route, column := range map[string]string{"#/schedules": "Id", "#/dead-letters": "Reason"} {
		b.visit(route)
		b.await(target)
		box := evaluate[struct{ Width, Right float64 }](b, "document.querySelector('td[data-label="+column+"]').getBoundingClientRect().toJSON()")
		if box.Width < 120 || box.Right > 820 {
			t.Errorf("beside a long topic, the column %s is %+v", column, box)
		}
	}
}

func TestAReadOnlyTokenSeesNoButtonThatWouldFail(t *testing.T) {
	env, _, b := start(t, kit.Vars{"BRIDGE_API_TOKEN": "write", "BRIDGE_API_READ_TOKEN": "read"})
	env.Produce(env.Request("", "delay-id", "a", "delay-label", "user:1", "delay-for", "1h"), env.Request("refused"))
	env.Collect(env.DeadLetters).Await(1)
	b.fill("[name=token]", "read"+kb.Enter)
	b.await("Read only")
	for route, text := range map[string]string{
		scheduleRoute("a"): "Next due times", "#/targets": "On time", "#/schedules?label=user:1": "1 schedule with the label",
		"#/dead-letters": "1 shown", "#/dead-letters/0/0": "Set aside", "#/new": "may only look",
	} {
		b.visit(route)
		b.await(text)
		buttons := evaluate[[]string](b, "[...document.querySelectorAll('button, .button, [type=checkbox]')].filter((e) => e.checkVisibility()).map((e) => e.textContent)")
		for _, button := range buttons {
			if button != "Sign out" && button != "Search" && button != "Refresh" && button != "Download" {
				t.Errorf("%s offers %q", route, button)
			}
		}
	}
}

func TestFindingAnID(t *testing.T) {
	env, _, b := start(t)
	long := strings.Repeat("k", 300) + "-the-end"
	env.Produce(
		env.Request("", "delay-id", "order-42", "delay-for", "1h"), env.Cancel("order-42"), env.Request("", "delay-id", "order-420", "delay-for", "1h", "long", long),
		env.Request("binary one", "delay-id", "\xff\xfe", "delay-for", "1h"), env.Request("", "delay-id", `"9f0c"`, "delay-for", "1h"))
	env.AwaitCommitted()

	b.find("order-42")
	b.await("Not pending", "Cancelled", "Nothing from then on is delivered", "Other ids like it", "order-420")
	if text := b.text(); strings.Contains(text, "Z,") {
		t.Errorf("a time is in UTC:\n%s", text)
	}
	b.find("order-420 ")
	b.await("Next due times")
	b.click("summary")
	b.await(long)
	b.find("0xfffe")
	b.await("binary one")
	b.find("9f0c")
	b.await("quotes are part of an id", "Other ids like it")
	b.visit("#/schedules/b3JkZ")
	b.await("This link is damaged")
	b.visit("#/schedules?from=2031-01-01T00:00:00Z&to=2030-01-01T00:00:00Z")
	b.click(".filters button")
	b.await("nothing can match")
}

func TestAListKeepsItsRowsItsPlaceAndTheFocus(t *testing.T) {
	env, _, b := start(t)
	var requests []*kgo.Record
	for n := range 70 {
		requests = append(requests, env.Request("", "delay-id", fmt.Sprint("job-", n), "delay-for", "1h", "delay-label", "batch"))
	}
	env.Produce(requests...)
	env.AwaitCommitted()

	b.visit("#/schedules?label=batch")
	b.await("50 shown", "70 schedules with the label")
	b.visit("#/schedules")
	b.await("50 shown")
	evaluate[bool](b, "document.querySelector('.filters button').focus(), true")
	b.press(kb.Tab + kb.Enter + kb.Enter)
	b.await("70 shown")
	if !evaluate[bool](b, "document.activeElement.closest('tr')?.rowIndex === 51") {
		t.Error("the focus is not on the first new row")
	}
	scrolled := evaluate[int](b, "Math.round(scrollY)")
	b.press(kb.Enter)
	b.await("Next due times")
	evaluate[bool](b, "history.back(), true")
	b.await("70 shown")
	if got := evaluate[int](b, "Math.round(scrollY)"); got != scrolled || got == 0 {
		t.Errorf("it was scrolled by %d, and is by %d", scrolled, got)
	}

	env.Produce(env.Request("", "delay-id", "newcomer", "delay-for", "1m"))
	env.AwaitCommitted()
	b.click(".filters button")
	b.await("newcomer")

	b.visit("#/schedules?label=batch")
	b.click("#cancel-label")
	b.await("Cancel 70 schedules?")
	b.click("dialog .primary")
	b.await("No pending schedule matches")
	b.await("\n0 schedules with the label")
}
