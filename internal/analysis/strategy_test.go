package analysis

import (
	"testing"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/record/synthetic"
)

func TestTrialsThatNeverRecoverCountInTheMedian(t *testing.T) {
	run := synthetic.NewRun()
	collapse := synthetic.During(4*second, 10*second, synthetic.WindowSpec{Timeouts: 300})
	for _, script := range []synthetic.Script{synthetic.Spike(), collapse, collapse} {
		synthetic.AddTrial(run, "none", script)
	}
	if s := Analyse(run).Strategies[0]; s.Has(MetricRecovery) || s.Recovery != NotRecovered {
		t.Errorf("recovery %v, recovered %v", s.Metrics[MetricRecovery], s.Recovery)
	}
}

func TestExceedsRequiresEffectAndSignificance(t *testing.T) {
	for _, c := range []struct {
		high, low Samples
		want      bool
	}{
		{Samples{200}, Samples{100}, true},
		{Samples{1050}, Samples{1000}, false},
		{Samples{15}, Samples{1}, false},
		{Samples{90, 200, 210}, Samples{95, 100, 105}, false},
		{Samples{190, 200, 210, 220}, Samples{95, 100, 105, 110}, true},
		{Samples{10, 20, 200, 210, 220}, Samples{95, 96, 100, 105, 300}, false},
		{Samples{200}, nil, false},
	} {
		if got := c.high.Exceeds(c.low, DemandEffect()); got != c.want {
			t.Errorf("%v exceeds %v: %v", c.high, c.low, got)
		}
	}
}

func TestOneWrongResponseInRepeatsBlocksAStrategy(t *testing.T) {
	run := synthetic.NewRun()
	for _, script := range []synthetic.Script{synthetic.Baseline(), synthetic.Baseline(), synthetic.During(0, record.Step, synthetic.WindowSpec{Wrong: 1})} {
		synthetic.AddTrial(run, "bloom", script)
	}
	if a := Analyse(run); a.Decision.Ship != "" || a.Strategies[0].MetSLO() {
		t.Errorf("decided %+v", a.Decision)
	}
}
