package analysis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/record/synthetic"
	"github.com/cachequake/cachequake/scenarios"
)

// generatedTrial is each stream's windows.
type generatedTrial [][]synthetic.WindowSpec

// generateTrial mixes thick and low-rate streams, with disturbances on both sides of the SLO's limits.
func generateTrial(random *rand.Rand) (trial generatedTrial) {
	const windowCount = 70
	for stream := range 1 + random.IntN(3) {
		perWindow := []float64{0.05, 0.5, 3, 40, 400}[max(random.IntN(5), 3*int(boolToFloat(stream == 0)))]
		from, length := 30+random.IntN(35), random.IntN(15)
		intensity := []float64{0, 0, 0.002, 0.02, 0.2, 1}[random.IntN(6)]
		kind, windows := random.IntN(4), make([]synthetic.WindowSpec, windowCount)
		for i := range windows {
			requests := int64(perWindow + random.Float64())
			m := synthetic.WindowSpec{Requests: &requests, Loads: 10}
			if affected := min(int64(float64(requests)*intensity+random.Float64()), requests); i >= from && i < from+length && affected > 0 {
				switch kind {
				case 0:
					m.Timeouts = affected
				case 1:
					m.Shed = affected
				case 2:
					m.Latency = 300 * ms
				default:
					m.Loads = 100 + random.Int64N(200)
				}
			}
			windows[i] = m
		}
		trial = append(trial, windows)
	}
	return trial
}

func (d generatedTrial) addTo(run *record.Run, name string) {
	run.Scenario.Duration = scenarios.Duration(time.Duration(len(d[0])) * record.Step)
	script := func(stream int) synthetic.Script {
		return func(at time.Duration) synthetic.WindowSpec { return d[stream][at/record.Step] }
	}
	trial := synthetic.AddTrial(run, name, script(0))
	trial.Mitigations = nil
	for stream := 1; stream < len(d); stream++ {
		synthetic.AddStream(run, trial, fmt.Sprint("stream-", stream), script(stream))
	}
}

func (d generatedTrial) analyse() *Strategy {
	run := synthetic.NewRun()
	d.addTo(run, "none")
	return Analyse(run).Strategies[0]
}

func (d generatedTrial) mapWindows(change func(synthetic.WindowSpec) synthetic.WindowSpec) (changed generatedTrial) {
	for _, windows := range d {
		windows = slices.Clone(windows)
		for i := range windows {
			windows[i] = change(windows[i])
		}
		changed = append(changed, windows)
	}
	return changed
}

const propertySeeds = 300

func TestTransformationsNeverImproveAResult(t *testing.T) {
	for name, transform := range map[string]func(generatedTrial, *rand.Rand) generatedTrial{
		"more quiet time": func(d generatedTrial, random *rand.Rand) (longer generatedTrial) {
			extra := 1 + random.IntN(200)
			for _, windows := range d {
				longer = append(longer, slices.Concat(windows, slices.Repeat([]synthetic.WindowSpec{{Requests: windows[0].Requests}}, extra)))
			}
			return longer
		},
		"more healthy traffic in another stream": func(d generatedTrial, random *rand.Rand) generatedTrial {
			return append(slices.Clone(d), slices.Repeat([]synthetic.WindowSpec{{Requests: new(1 + random.Int64N(100_000))}}, len(d[0])))
		},
		"a longer client timeout": func(d generatedTrial, _ *rand.Rand) generatedTrial {
			return d.mapWindows(func(m synthetic.WindowSpec) synthetic.WindowSpec {
				m.Slow, m.Timeouts = m.Timeouts, 0
				return m
			})
		},
		"a success becomes a failure": func(d generatedTrial, random *rand.Rand) generatedTrial {
			return d.mapWindows(func(m synthetic.WindowSpec) synthetic.WindowSpec {
				if successes := *m.Requests - m.Shed - m.Timeouts; successes > 0 && (m.Latency > 0 || random.IntN(50) == 0) {
					m.Shed += 1 + random.Int64N(successes)
				}
				return m
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			results := map[SLOStatus]int{}
			for seed := range uint64(propertySeeds) {
				random := rand.New(rand.NewPCG(seed, 0))
				trial := generateTrial(random)
				before, after := trial.analyse(), transform(trial, random).analyse()
				if results[before.SLO.Result]++; before.SLO.Result == Missed && after.SLO.Result != Missed || before.SLO.Result != Undetermined && !before.Safe() && after.Safe() {
					t.Errorf("seed %d: %+v %v became %+v %v", seed, before.SLO, before.Blockers, after.SLO, after.Blockers)
				}
			}
			if results[Met] < propertySeeds/5 || results[Missed] < propertySeeds/5 {
				t.Errorf("the drawn trials are too one-sided to test anything: %v", results)
			}
		})
	}
}

func TestRenamingAndReorderingVariantsKeepsTheDecision(t *testing.T) {
	for seed := range uint64(propertySeeds) {
		random := rand.New(rand.NewPCG(seed, 1))
		var trials []generatedTrial
		for i := range 4 {
			trials = append(trials, generateTrial(random))
			trials[i][0][0].Loads += int64(i) // no two measurements are the same
		}
		// The first variant is the baseline, whatever its name and whenever it is run.
		decide := func(labels, fileOrder, runOrder []int) (DecisionResult, int) {
			run, names := synthetic.NewRun(), make([]string, len(trials))
			run.Scenario.Target = &scenarios.Target{}
			for _, i := range fileOrder {
				names[i] = fmt.Sprint("variant-", labels[i])
				run.Scenario.Target.Variants = append(run.Scenario.Target.Variants, scenarios.Variant{Name: names[i]})
			}
			for _, i := range runOrder {
				trials[i].addTo(run, names[i])
			}
			d := Analyse(run).Decision
			return d.Result, slices.Index(names, d.Ship)
		}
		inOrder, fileOrder := []int{0, 1, 2, 3}, []int{0, 1, 2, 3}
		random.Shuffle(3, func(i, j int) { fileOrder[i+1], fileOrder[j+1] = fileOrder[j+1], fileOrder[i+1] })
		wantResult, wantIndex := decide(inOrder, inOrder, inOrder)
		if result, index := decide(random.Perm(4), fileOrder, random.Perm(4)); result != wantResult || index != wantIndex {
			t.Errorf("seed %d: %s of variant %d became %s of variant %d", seed, wantResult, wantIndex, result, index)
		}
	}
}
