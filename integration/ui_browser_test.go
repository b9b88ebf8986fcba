package integration

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	chromiumVariable    = "RUNHUB_CHROMIUM"
	screenshotsVariable = "RUNHUB_SCREENSHOTS"
)

type colorScheme string

// The values are Blink's.
const (
	darkScheme  colorScheme = "0"
	lightScheme colorScheme = "1"
)

func findChromium(t *testing.T) string {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	if chosen := os.Getenv(chromiumVariable); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("found none of %v; install Chromium (on Debian: apt-get install chromium), or set %s to its path", names, chromiumVariable)
	return ""
}

// tab is a headless Chromium with one page, and a profile of its own.
type tab struct {
	t   *testing.T
	ctx context.Context //nolint:containedctx // chromedp keeps the browser in it.
}

// newTab fails the test if a script throws, or if the content policy has to block anything.
func newTab(t *testing.T, scheme colorScheme) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.StartTimeout(patience), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("ignore-certificate-errors", true), // A hub makes its own.
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("blink-settings", "preferredColorScheme="+string(scheme)))
	ctx, stopBrowser := chromedp.NewExecAllocator(t.Context(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listener sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		listener.Wait()
	})
	must(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	listener.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy") {
				t.Errorf("the browser reports: %s", message.Text)
			}
		}
	})
	b := &tab{t, ctx}
	b.desktop()
	return b
}

// in returns the same tab for a subtest.
func (b *tab) in(t *testing.T) *tab { return &tab{t, b.ctx} }

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) desktop()          { b.do(chromedp.EmulateViewport(1280, 800)) }
func (b *tab) phone()            { b.do(chromedp.EmulateViewport(360, 740)) }
func (b *tab) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

// visit also waits for the script of `runhub ui`, which has the token, to draw the view.
func (b *tab) visit(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
	b.await(`location.protocol == "http:" && !!document.getElementById("gate") && !!localStorage.getItem("token")`, "false")
}

// choose follows a link, or presses a button, by keyboard.
func (b *tab) choose(selector string) {
	b.t.Helper()
	// A gate appears only after a moment, and takes no focus until then.
	b.await(fmt.Sprintf("(document.querySelector(%[1]q)?.focus(), document.readyState + document.activeElement.matches(%[1]q))", selector), "completetrue")
	b.press(kb.Enter)
}

func evaluateIn[T any](b *tab, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression))
}

// value returns an expression's, as JavaScript would print it.
func (b *tab) value(expression string) string {
	b.t.Helper()
	value, err := evaluateIn[string](b, "String("+expression+")")
	must(b.t, err)
	return value
}

func (b *tab) want(expression, want string) {
	b.t.Helper()
	must(b.t, equal(expression, b.value(expression), want))
}

func (b *tab) await(expression, want string) {
	b.t.Helper()
	eventually(b.t, func() error {
		got, err := evaluateIn[string](b, "String("+expression+")")
		return cmp.Or(err, equal(expression, got, want))
	})
}

// awaitText waits until an element shows all the parts.
func (b *tab) awaitText(selector string, parts ...string) {
	b.t.Helper()
	eventually(b.t, func() error {
		text, err := evaluateIn[string](b, fmt.Sprintf("document.querySelector(%q).innerText", selector))
		if err != nil {
			shown, _ := evaluateIn[string](b, "location.href + ' ' + document.body.innerText")
			return fmt.Errorf("no %s (%w) in %s", selector, err, shown)
		}
		for _, part := range parts {
			if err == nil && !strings.Contains(text, part) {
				err = fmt.Errorf("%s lacks %q in:\n%s", selector, part, text)
			}
		}
		return err
	})
}

// textsOf is an expression for the texts of the matching elements, with commas between them.
func textsOf(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent.trim())", selector)
}

// photograph saves the page for a person to look at, if a folder for that is named.
func (b *tab) photograph(name string) {
	b.t.Helper()
	if dir := os.Getenv(screenshotsVariable); dir != "" {
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		must(b.t, err)
		must(b.t, os.MkdirAll(dir, 0o750))
		must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o600))
	}
}
