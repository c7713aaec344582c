package sample

import (
	"testing"

	"github.com/cachequake/cachequake/internal/record"
)

func TestMoveQuerySeriesFillsZerosBeforeTheFirstExecution(t *testing.T) {
	trial := &record.Trial{
		Queries: []record.Query{{Fingerprint: "unsampled"}, {Fingerprint: "sampled"}},
		Series: map[record.Signal]record.Series{
			record.DBConcurrency:      {{Value: 1}, {At: 100 * millisecond, Value: 2}, {At: 200 * millisecond, Value: 3}},
			newQuerySignal("sampled"): {{At: 200 * millisecond, Value: 7}},
		},
	}
	MoveQuerySeries(trial)
	expectSeries(t, trial.Queries[0].Series, nil)
	expectSeries(t, trial.Queries[1].Series, [][2]int64{{0, 0}, {100, 0}, {200, 7}})
	if len(trial.Series) != 1 || trial.Series[record.DBConcurrency] == nil {
		t.Errorf("got series %v, want only %s", trial.Series, record.DBConcurrency)
	}
}
