package e2e

import (
	"testing"

	"github.com/cachequake/cachequake/internal/record"
)

func TestErrorBodyWithStatus200IsAnError(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, `
target: {command: [./envelope], read: "/items/{key}"}
data: {rows: 100}
duration: 1s
service: {instances: 1, timeout: 5s}
db: {query_cost: 50ms}
cache: {ttl: 1h}
traffic: [{rate: 200, arrivals: even}]
`)
	w.buildProgram("testdata/envelope")
	runTrial := func(directory, flags string) (*record.Trial, record.Window) {
		w.runAllowingInconclusive("cachequake run s.yaml --out " + directory + " " + flags)
		trial := w.openRun(directory).Trials[0]
		var total record.Window
		for _, window := range trial.Streams[0].Windows {
			total.Merge(&window)
		}
		return trial, total
	}

	// The warm-up's concurrent reads fill the bulkhead. It must still cache every row with one query.
	trial, total := runTrial("warm", "")
	if warming := trial.Warming; warming.Reads != 100 || warming.Queries != 100 || warming.Keys != 100 || warming.KeysBefore != 0 || warming.Duration <= 0 {
		t.Errorf("warming = %+v", warming)
	}
	if total.Outcomes[record.Fresh] != 200 || total.Unrecognised != 0 {
		t.Errorf("a healthy service: outcomes %v, %d unrecognised", total.Outcomes, total.Unrecognised)
	}

	// Rows left by the sample, in Redis or in the instance's memory, would be hits.
	trial, total = runTrial("cold", "--set cache.start=cold --set target.env.LOCAL=yes")
	if trial.Warming != nil || total.Unrecognised < 50 || total.Unrecognised != total.Outcomes[record.Error] || total.Outcomes[record.Fresh] == 0 {
		t.Errorf("a cold start: outcomes %v, %d unrecognised, warming %+v", total.Outcomes, total.Unrecognised, trial.Warming)
	}
}
