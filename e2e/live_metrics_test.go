package e2e

import (
	"io"
	"net/http"
	"regexp"
	"strconv"

	"github.com/cachequake/cachequake/internal/proc"
	"github.com/cachequake/cachequake/internal/wait/waittest"
)

// reserveAddress returns a loopback address whose port no other test or run will choose.
func (w *workspace) reserveAddress() string {
	w.Helper()
	port, err := proc.FreePort()
	w.must(err)
	return "127.0.0.1:" + strconv.Itoa(port)
}

// waitForLiveMetric polls the run that was given addr as its --metrics-addr, until /metrics matches pattern.
func (w *workspace) waitForLiveMetric(addr, pattern string) {
	w.Helper()
	series := regexp.MustCompile(pattern)
	waittest.Until(w, "/metrics to match "+pattern, func() bool {
		response, err := http.Get("http://" + addr + "/metrics")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		return series.Match(page)
	})
}

// waitForLoad returns once a trial of a strategy that matches strategyPattern has completed a request.
func (w *workspace) waitForLoad(metricsAddr, strategyPattern string) {
	w.Helper()
	w.waitForLiveMetric(metricsAddr, `cachequake_user_requests_total\{.*strategy="(`+strategyPattern+`)"\} [1-9]`)
}
