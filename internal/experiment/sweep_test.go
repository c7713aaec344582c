package experiment

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/strategies"
)

func TestLoadSweep(t *testing.T) {
	loader := Loader{Catalogue: strategies.Builtin(), Logf: t.Logf}
	options := scenarios.Options{Strategies: []string{"none", "jitter"}}
	for setting, want := range map[string][]string{
		"db.workers=8, 16":      {"8: 8 workers, [none jitter]", "16: 16 workers, [none jitter]"},
		"jitter.spread=0.1,0.3": {"0.1: 32 workers, [jitter(spread=0.1)]", "0.3: 32 workers, [jitter(spread=0.3)]"},
		"db.workers=8":          nil,
		"db.workers=8,0":        nil,
		"mutex.lock_ttl=1s,2s":  nil,
	} {
		sweep, err := loader.LoadSweep("avalanche", options, setting)
		var got []string
		for _, point := range sweep.Points {
			got = append(got, fmt.Sprintf("%s: %d workers, %v", point.Label, point.Scenario.DB.Workers, point.Scenario.Strategies))
			if len(point.Scenario.Expect) > 0 {
				t.Errorf("%s: point %s has expect lines", setting, point.Label)
			}
		}
		if (err != nil) != (want == nil) || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", setting, got, err, want)
		}
	}
}
