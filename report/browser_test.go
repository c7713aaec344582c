package report

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

func findBrowser(t *testing.T) string {
	t.Helper()
	// Chrome is first: on GitHub's Ubuntu runners chromium is an unpackaged build, to which AppArmor denies a sandbox.
	for _, name := range []string{"google-chrome", "chromium", "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const missing = "no Chromium on PATH, so report.html is untested; `make browser` installs one"
	if os.Getenv("CI") == "true" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

func startBrowser(t *testing.T, listen func(event any)) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findBrowser(t)), chromedp.WindowSize(1280, 900),
		chromedp.WSURLReadTimeout(2*time.Minute), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it will not start as root otherwise
	}
	ctx, stop := context.WithTimeout(context.Background(), 4*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx, chromedp.WithListener(listen))
	t.Cleanup(stop)
	t.Cleanup(func() { must(t, chromedp.Cancel(ctx)) }) // a killed Chromium leaves its socket's directory behind
	return ctx
}

func TestTheHTMLReportInChromium(t *testing.T) {
	t.Parallel()
	a := New(newRunWithMarkup(), nil)
	page, err := a.html(a.charts()[0].png)
	must(t, err)
	file := filepath.Join(t.TempDir(), "report.html")
	must(t, os.WriteFile(file, page, 0o666))

	var mu sync.Mutex
	var fetched, exceptions []string
	ctx := startBrowser(t, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			if url := event.Request.URL; url[:5] != "data:" {
				fetched = append(fetched, url)
			}
		case *runtime.EventExceptionThrown:
			exceptions = append(exceptions, event.ExceptionDetails.Text)
		}
	})
	eval := func(script string) string {
		t.Helper()
		text, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+script+")"))
		must(t, err)
		return text
	}
	want := func(script, want string) {
		t.Helper()
		if got := eval(script); got != want {
			t.Errorf("%s is %q, want %q", script, got, want)
		}
	}
	click := func(selector string) { must(t, chromedp.Do(ctx, chromedp.Click(chromedp.CSS(selector)))) }
	must(t, chromedp.Do(ctx, chromedp.Navigate("file://"+file)))

	want(`document.images.length + " " + (document.images[0].naturalWidth > 0)`, "1 true")
	wantText(t, eval(`document.title`), "缓存", "</script><img", "Ship jitter")
	wantText(t, eval(`document.body.innerText`), "rate: 500 to 1200", `cachequake run 'it'\''s =1+1`)

	const peaks = `[...document.querySelector("tbody").rows].map((row) => row.cells[3].textContent).join(" ")`
	click("table th:nth-child(4) button")
	want(peaks, "100/s 1,000/s 1,000/s 3,400/s 3,800/s 3,800/s")
	click("table th:nth-child(4) button")
	want(peaks, "3,800/s 3,800/s 3,400/s 1,000/s 1,000/s 100/s")

	const drawn = `[...document.querySelectorAll("figure:first-child [data-strategy]")].map((line) => line.dataset.strategy)`
	want(drawn, "0,1,2,3,4,5")
	click("#switches label:nth-child(2) input")
	want(drawn, "0,2,3,4,5")

	at, err := chromedp.Run(ctx, chromedp.Evaluate[[]float64](`(() => {
		const plot = document.querySelector("figure svg");
		plot.scrollIntoView({block: "center"});
		const box = plot.getBoundingClientRect();
		return [box.left + x(4.7) / frame.width * box.width, box.top + box.height / 2];
	})()`))
	must(t, err)
	must(t, chromedp.Do(ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at[0], at[1])))
	wantText(t, eval(`tip.hidden || tip.innerText`), "at 4.7 s", "none: 3,800/s", "jitter: 1,000/s", "<img src=x")

	mu.Lock()
	defer mu.Unlock()
	if len(fetched) != 1 || len(exceptions) > 0 {
		t.Errorf("the page fetched %v and threw %v", fetched, exceptions)
	}
}
