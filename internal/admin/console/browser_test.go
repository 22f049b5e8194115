package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// browser is a headless Chromium on one bridge's console. Any exception or policy violation fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
	url string
}

func openBrowser(t *testing.T, url string) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(kit.Program(t, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(kit.Patience))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	ctx, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)

	var watching sync.WaitGroup
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// The browser logs each failed call, and some are meant to fail.
			if message.IsException() || message.Type == "error" && !strings.Contains(message.URL, "/api/") {
				t.Errorf("the browser says: %s", message)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		quit()
		watching.Wait()
	})
	b := &browser{t: t, ctx: ctx, url: url}
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(url))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, kit.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%v; the page says:\n%s", err, b.text())
	}
}

func evaluate[Result any](b *browser, expression string) Result {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[Result](expression))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return result
}

func quoted(text string) string {
	literal, _ := json.Marshal(text)
	return string(literal)
}

func (b *browser) text() string { return evaluate[string](b, "document.body.innerText") }

func (b *browser) visit(route string) { evaluate[string](b, "location.hash = "+quoted(route)) }

// await waits until the page shows all the texts.
func (b *browser) await(texts ...string) {
	b.t.Helper()
	kit.Retry(b.t, "the page", func(context.Context) error {
		shown := b.text()
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%q is not in:\n%s", text, shown)
			}
		}
		return nil
	})
}

func (b *browser) count(selector string) int {
	return evaluate[int](b, "document.querySelectorAll("+quoted(selector)+").length")
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) fill(selector, keys string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// find searches by the "/" shortcut. Unlike a keyboard, chromedp types a key whose keydown was prevented.
func (b *browser) find(id string) {
	b.t.Helper()
	b.press("/" + kb.Backspace + id + kb.Enter)
}

func (b *browser) awaitTrue(expression string) {
	b.t.Helper()
	kit.Eventually(b.t, expression, func() bool { return evaluate[bool](b, expression) })
}

func (b *browser) awaitGone(text string) {
	b.t.Helper()
	b.awaitTrue("!document.body.innerText.includes(" + quoted(text) + ")")
}

func (b *browser) awaitNoDialog() {
	b.t.Helper()
	b.awaitTrue("!document.querySelector('dialog')")
}

func (b *browser) awaitFocus(selector string) {
	b.t.Helper()
	b.awaitTrue("document.activeElement.matches(" + quoted(selector) + ")")
}
