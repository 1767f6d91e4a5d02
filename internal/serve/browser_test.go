//go:build browser

package serve

import (
	"context"
	"fmt"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// tab is the page of a served pipeline, in headless Chromium. It is driven with
// real clicks and keys.
type tab struct {
	served
	ctx context.Context
}

func open(s served) tab {
	// chromedp finds Chromium on the PATH, and turns its sandbox off only for root.
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.WindowSize(1440, 900), chromedp.StartTimeout(time.Minute))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, ended := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range messages {
			if err != nil {
				return
			}
			// A refused request is expected. An exception or a breach of the content policy is not.
			if message.Source != "network" && (message.Type == chromedp.ConsoleException || message.Type == "error") {
				s.Errorf("the console says: %v", message)
			}
		}
	}()
	s.Cleanup(func() {
		closeTab()
		closeBrowser()
		<-ended
	})
	t := tab{s, ctx}
	t.do(chromedp.Navigate(s.url))
	t.sees("#saved", "Saved")
	return t
}

func (t tab) do(actions ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, time.Minute)
	defer cancel()
	t.check(chromedp.Do(ctx, actions...))
}

func (t tab) evaluate(script string) string {
	t.Helper()
	text, err := chromedp.Run(t.ctx, chromedp.Evaluate[string](script))
	t.check(err)
	return text
}

// sees waits until an element shows a text, or holds it as its value.
func (t tab) sees(selector, want string) {
	t.Helper()
	t.eventually(want, func() string {
		return t.evaluate(fmt.Sprintf(`(e => e?.value || e?.textContent || "")(document.querySelector(%q))`, selector))
	})
}

// settle waits until the page has stopped moving after a change.
func (t tab) settle() {
	t.Helper()
	t.eventually("false", func() string { return t.evaluate(`document.querySelector("main").ariaBusy`) })
	_, err := chromedp.Run(t.ctx, chromedp.Evaluate[bool](
		`(async () => { for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame); return true })()`, chromedp.EvalAwaitPromise))
	t.check(err)
}

func (t tab) click(selector string) {
	t.Helper()
	t.settle()
	t.do(chromedp.Click(chromedp.CSS(selector)))
}

func (t tab) press(keys string) { t.do(chromedp.KeyEvent(keys)) }

func (t tab) pressCtrl(key string) {
	t.do(chromedp.KeyEvent(key, chromedp.KeyModifiers(kb.ModifierCtrl)))
}

// enter replaces a field's text, or picks the option that starts so, and goes on to the next field.
func (t tab) enter(selector, text string) {
	t.Helper()
	t.settle()
	t.do(chromedp.Focus(chromedp.CSS(selector)))
	t.evaluate(`document.activeElement.select?.(), ""`)
	t.press(text + kb.Tab)
}

func (t tab) send(input, event string) {
	t.Helper()
	t.enter("#input", input)
	t.enter("#event", event)
	t.click("#send-event")
	t.sees("#sent", "sent to "+input)
}

// tabTo presses Tab until an element has the focus.
func (t tab) tabTo(selector string) {
	t.Helper()
	for range 100 {
		if t.evaluate(fmt.Sprintf(`String(document.activeElement.matches(%q))`, selector)) == "true" {
			return
		}
		t.press(kb.Tab)
	}
	t.Fatalf("Tab never reaches %s", selector)
}

func (t tab) expectFile(want string) {
	t.Helper()
	if t.eventually(want, t.file); t.file() != want {
		t.Fatalf("the file holds\n%s", t.file())
	}
	t.sees("#saved", "Saved")
}
