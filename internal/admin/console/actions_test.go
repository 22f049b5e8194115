package console_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func TestScheduleMoveAndDeliver(t *testing.T) {
	env, _, b := start(t)
	b.click("#compose")
	b.fill("[name=target]", env.Target)
	b.fill("main [name=id]", "order-42")
	b.fill("[name=value]", "hello")
	b.fill("[name=headers]", "trace: abc")
	b.fill("[name=for]", "30")
	b.await(`“Wait” "30" has a number with no unit`)
	b.press("m")
	b.await("in 30 min")
	b.press(kb.Enter)
	b.await("Next due times", "hello", "abc")

	b.click("#move")
	b.fill("dialog [name=when]", "-2h"+kb.Enter)
	b.await("is not later")
	b.fill("dialog [name=how]", "To a w")
	b.click("dialog .primary")
	b.await("earlier)", "tick the box")
	evaluate[string](b, "document.querySelector('[name=how]').value = 'later_by'")
	b.fill("dialog [name=when]", strings.Repeat(kb.Backspace, 3)+"49h")
	b.await("Is due", "(2 d 1 h later)")
	b.press(kb.Enter)
	b.await("Moved from", "in 2 d 1 h")
	b.awaitFocus("#move")
	b.click("#deliver")
	b.click("dialog .primary")
	b.await("Not pending", "Delivered", "Replaced")
	b.awaitFocus("h1")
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
	b.awaitNoDialog()
	if sent := env.Collect(env.Requests).All(); len(sent) != 1 {
		t.Fatalf("%d requests were sent before anything was confirmed", len(sent)-1)
	}
	b.press(kb.Enter)
	b.await("Cancel this schedule?")
	b.press(kb.Tab + kb.Enter)
	b.await("Not pending", "will not be delivered")
	b.awaitFocus("h1")
}

func TestAStalePageCannotHarmWhatItDidNotShow(t *testing.T) {
	env, _, b := start(t)
	env.Produce(env.Request("value 0", "delay-id", "a", "delay-for", "1h"))
	env.AwaitCommitted()
	b.visit(scheduleRoute("a"))
	for _, step := range []struct{ shown, button, next, wait, result string }{
		{"value 0", "#deliver", "value 1", "1h", "replaced since it was loaded"},
		{"value 1", "#cancel", "value 2", "1h", "replaced since it was loaded"},
		{"value 2", "#cancel", "value 3", "0", "Nothing was cancelled"},
	} {
		b.await(step.shown)
		b.click(step.button)
		env.Produce(env.Request(step.next, "delay-id", "a", "delay-for", step.wait))
		b.await(map[string]string{"1h": step.next, "0": "Not pending"}[step.wait])
		b.click("dialog .primary")
		b.await(step.result)
		b.press(kb.Escape)
	}
	if sent := env.Collect(env.Requests).All(); len(sent) != 4 {
		t.Errorf("the console sent %d requests", len(sent)-4)
	}
}

func TestASecondPressAfterALostReplyDoesNothingAgain(t *testing.T) {
	env, gateway, b := startBehindGateway(t)
	pressTwice := func(button, result string) {
		t.Helper()
		gateway.loseNext.Store(true)
		b.click(button)
		b.await("It may have been done")
		b.click(button)
		b.await(result)
		b.awaitNoDialog()
	}
	b.visit("#/new")
	b.fill("[name=target]", env.Target)
	b.fill("[name=repeat]", "At")
	b.fill("[name=every]", "1h")
	b.await("Repeats every 1h")
	pressTwice("main .primary", "Next due times")
	b.click("#deliver")
	pressTwice("dialog .primary", "An extra copy")
	b.click("#move")
	b.fill("dialog [name=when]", "1h")
	b.await("later)")
	pressTwice("dialog .primary", "Moved from")
	b.click("#cancel")
	pressTwice("dialog .primary", "will not be delivered")

	env.Produce(env.Request("letter", "delay-for", "30"))
	env.Collect(env.DeadLetters).Await(1)
	b.visit("#/dead-letters/0/0")
	b.click("#replay")
	b.fill("dialog textarea", "delay-for: 1h")
	pressTwice("dialog .primary", "Replayed 1 dead letter")
	if sent := env.Collect(env.Requests).All(); len(sent) != 6 {
		t.Errorf("five actions and one refused request made %d records", len(sent))
	}
}

func TestAnActionThatOutlastsItsPageShowsItsResultAndSparesADraft(t *testing.T) {
	env, gateway, b := startBehindGateway(t)
	env.Produce(env.Request("", "delay-id", "a", "delay-for", "1h"))
	env.AwaitCommitted()
	b.visit(scheduleRoute("a"))
	b.click("#deliver")
	release := gateway.hold(t)
	b.click("dialog .primary")
	b.await("Working…")
	b.click("dialog [type=button]")
	if b.count("dialog[open]") != 1 {
		t.Error("Go back closed a dialog whose action is running")
	}

	b.visit("#/new")
	b.fill("[name=target]", "draft")
	env.Produce(env.Request("", "delay-id", "a", "delay-for", "2h"))
	env.AwaitCommitted()
	release()
	b.await("replaced since it was loaded")
	if got := evaluate[string](b, "document.querySelector('[name=target]').value"); got != "draft" {
		t.Errorf("the draft is %q", got)
	}
}

func TestTheFormAsksBeforeItDoesWhatMayNotBeMeant(t *testing.T) {
	redis := kit.StartRedis(t, kit.RedisOptions{})
	proxy := kit.NewProxy(t, redis.Addr)
	env := kit.New(t, kit.WithRedis(redis.URL()))
	b := openBrowser(t, inprocess.Start(env, kit.Vars{"BRIDGE_REDIS_URL": "redis://" + proxy.Addr}).URL)
	env.Produce(env.Request("", "delay-id", "daily", "delay-cron", "0 9 1 1 *", "delay-timezone", "Asia/Kathmandu"))
	env.AwaitCommitted()
	b.visit(scheduleRoute("daily"))
	b.await("09:00 in Asia/Kathmandu")
	b.click("#move")
	b.fill("dialog [name=how]", "To a w")
	b.fill("dialog [name=when]", "1s"+kb.Enter)
	b.await("That changes nothing")

	b.visit("#/new")
	b.fill("[name=target]", env.Target)
	b.fill("main [name=id]", "daily")
	b.fill("[name=headers]", "delayed-by: me")
	b.await("would be dropped")
	b.fill("[name=headers]", strings.Repeat(kb.Backspace, 14))
	b.fill("[name=for]", "-2h"+kb.Enter)
	b.await("so it is delivered at once", "daily is pending for")
	b.press(kb.Escape)
	b.awaitNoDialog()
	proxy.Refuse()
	b.click("main .primary")
	b.await("It is not known whether")
	if sent := env.Collect(env.Requests).All(); len(sent) != 1 {
		t.Errorf("%d requests were sent unconfirmed", len(sent)-1)
	}

	b.visit("#/")
	b.await("could not be loaded")
	proxy.Heal()
	b.await("Pending by target")
}

func TestACancelThatCannotBeCheckedMayGoUnchecked(t *testing.T) {
	env, gateway, b := startBehindGateway(t)
	env.Produce(env.Request("", "delay-id", "a", "delay-for", "1h"))
	env.AwaitCommitted()
	gateway.behind.Store(true)
	b.visit(scheduleRoute("a"))
	b.click("#cancel")
	b.click("dialog .primary")
	b.await("requests are unread", "even if it has been replaced")
	b.click("dialog [name=unchecked]")
	b.click("dialog .primary")
	b.await("will not be delivered")
}
