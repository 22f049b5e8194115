package console_test

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestTheOverviewShowsWhatATransactionHides(t *testing.T) {
	env, _, b := start(t)
	commit := env.LeaveTransactionOpen(env.Request("a", "delay-for", "1h"), env.Request("b", "delay-for", "1h"))
	b.visit("#/")
	b.await("A transaction hides requests")
	b.await(env.Requests + "/0")
	b.await("and 2 hidden by a transaction")
	commit()
	b.await("Delivering")
}

func TestAPageThatFallsBehindSaysSoAndRecovers(t *testing.T) {
	env, gateway, b := startBehindGateway(t)
	b.await("Delivering")
	evaluate[bool](b, "getSelection().selectAllChildren(document.querySelector('h1')), true")
	env.Produce(env.Request("", "delay-for", "1h"))
	b.await(env.Target)
	if got := evaluate[string](b, "String(getSelection())"); got != "Overview" {
		t.Errorf("the selection is now %q", got)
	}

	release := gateway.hold(t)
	b.await("Out of date", "slow to answer")
	b.awaitGone("Delivering")
	release()
	b.await("Delivering")
	b.awaitGone("Out of date")
}

func TestAChartHasNoLineWhereNothingWasDelivered(t *testing.T) {
	_, _, b := start(t)
	evaluate[bool](b, `import('./assets/js/charts.js').then(({ lineChart }) => {
		const at = (second) => new Date(1000 * second).toISOString();
		const samples = [{ at: at(0), p: 1 }, { at: at(2), p: 1 }, { at: at(4) }, { at: at(6), p: 9 }, { at: at(20), p: 9 }];
		window.lines = lineChart(samples, at(20), [{ name: 'p', key: 'p' }], String).querySelectorAll('polyline').length;
	}), true`)
	b.awaitTrue("window.lines > 0")
	if lines := evaluate[int](b, "window.lines"); lines != 3 {
		t.Errorf("three runs of samples made %d lines", lines)
	}
}

func TestATargetIsNamedWhenItFailsAndCanBeSteered(t *testing.T) {
	env, bridge, b := start(t)
	missing := env.Topic("unknown") // a pause moves the other target above it
	env.Produce(env.Request("", "delay-for", "0", "delay-target", missing), env.Request("", "delay-for", "1h"))
	b.await("such as those for "+missing, "Overdue\n1\n", "Last snapshot")

	bridge.AwaitLog("the state topic is on")
	b.visit("#/targets")
	b.await("Missing or forbidden", "On time")
	pause := "#pause-" + env.Target
	b.click(pause)
	b.click("dialog .primary")
	b.await("Paused")
	b.awaitFocus(pause)
	b.click("#limit-" + env.Target)
	b.fill("dialog [name=rate]", "500"+kb.Enter)
	b.await("At most 500 a second")
	b.awaitNoDialog()
	b.click(pause)
	b.click("dialog .primary")
	b.await("is resumed", "On time")
}
