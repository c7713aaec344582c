package experiment

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/cachequake/cachequake/internal/record"
)

func TestRedactTrial(t *testing.T) {
	const log = "instance 1 of the service ended (exit status 1); its log ends:\n canary: (canary)."
	trial := &record.Trial{
		Keyspace: record.Keyspace{Hottest: []record.WeightedKey{{Key: "/p?canary"}, {Key: "v1:{42}"}}, Biggest: []record.WeightedKey{{Key: "session:canary"}}},
		Events:   []record.Event{{Failed: true, Detail: log}, {Detail: "7 keys removed"}},
	}
	trial.MarkInconclusive(record.FaultFailed, "The instance-restart at 1.0s did not take effect: "+log+".")
	trial.MarkInconclusive(record.SampleFailed, "The last sample failed ("+log+"). Repeat the trial.")
	redactTrial(trial)
	saved, err := json.Marshal(trial)
	if err != nil || strings.Contains(string(saved), "canary") {
		t.Errorf("got %s, %v; want no canary", saved, err)
	}
	for text, want := range map[string]int{"v1:{42}": 1, "7 keys removed": 1, "exit status 1": 3, "Repeat the trial.": 1} {
		if got := strings.Count(string(saved), text); got != want {
			t.Errorf("%q occurs %d times, want %d", text, got, want)
		}
	}
}
