package scale

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/strategies"
)

const productionText = `
scale: auto
duration: 10m
data: {rows: 50M}
db: {qps: 15k, query_cost: 5ms}
cache: {ttl: 1h}
traffic: [{name: users, rate: 200k, keys: {dist: zipf, alpha: 0.9}}]
faults: [{at: 30s, do: flush}]
`

func loadProduction(t *testing.T, settings ...string) *scenarios.Scenario {
	t.Helper()
	file := filepath.Join(t.TempDir(), "production.yaml")
	if err := os.WriteFile(file, []byte(productionText), 0o644); err != nil {
		t.Fatal(err)
	}
	s, err := scenarios.Load(file, scenarios.Options{Set: settings})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// buildModel has a load factor of 25 and a time factor of 10, and a mitigation whose parameter has no dimension.
func buildModel(t *testing.T, settings ...string) *Model {
	t.Helper()
	custom := strategies.Mitigation{Name: "custom", Params: []strategies.Param{{Name: "limit", Default: "500", Kind: strategies.Whole(1, 1000)}}}
	m, err := Build(loadProduction(t, settings...), scenarios.Factors{Load: 25, Time: 10}, append(strategies.Builtin(), custom))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func assertEqual[T any](t *testing.T, name string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %v, want %v", name, got, want)
	}
}

func TestBuildDividesEachDimension(t *testing.T) {
	m := buildModel(t, "cache.maxmemory=5001MB", "service.pool=100", "db.halves_at=5000",
		"faults=[{at: 30s, do: redis-kill, for: 1m}, {at: 2m, do: evict, hottest: 1M}, {at: 3m, do: tune, set: rate-limit.rate, to: 10k}]",
		"strategies=['rate-limit(burst=2500)+local-cache+preheat(keys=5M)+mutex']")
	s := m.Scenario
	assertEqual(t, "rate, capacity", []float64{s.PeakRate(), s.DB.Capacity()}, []float64{8000, 600})
	assertEqual(t, "rows, hottest, pool, halves_at", []int{s.Data.Rows, s.Faults[1].Hottest, s.Service.Pool, s.DB.HalvesAt}, []int{200_000, 4000, 4, 200})
	assertEqual(t, "scaled times", []string{s.Duration.String(), s.Cache.TTL.String(), s.Faults[0].At.String(), s.Faults[0].For.String(), s.SLO.Window.String(), s.SLO.MaxStale.String()},
		[]string{"1m0s", "6m0s", "3s", "6s", "200ms", "12m0s"})
	assertEqual(t, "unscaled times", []string{s.DB.QueryCost.String(), s.Service.Timeout.String(), s.SLO.P99.String()}, []string{"5ms", "500ms", "250ms"})
	assertEqual(t, "maxmemory", s.Cache.MaxMemory.String(), "21MB")
	assertEqual(t, "tune", s.Faults[2].To, "400")
	// The local TTL is production's automatic 1m, not a quarter of the model's TTL.
	assertEqual(t, "strategy", m.Strategies[s.Strategies[0]], "local-cache(size=40,ttl=6s)+mutex+preheat(keys=20000,ahead=36s)+rate-limit(rate=540,burst=100)")
	assertEqual(t, "warnings", m.ListWarnings(), nil)
	assertEqual(t, "production's rate", m.production.PeakRate(), 200_000)
}

func TestFewerInstancesKeepTheTotals(t *testing.T) {
	m := buildModel(t, "service={instances: 200, pool: 10}", "strategies=['bulkhead(concurrency=1,queue=8)']")
	assertEqual(t, "connections", m.Scenario.Service.Instances*m.Scenario.Service.Pool, 200*10/25)
	assertEqual(t, "strategy", m.Strategies[m.Scenario.Strategies[0]], "bulkhead(concurrency=2,queue=16)")
}

// newTrial has 10,000 requests in each stream, and loads at demandQPS.
func newTrial(m *Model, demandQPS int64) *record.Trial {
	trial := &record.Trial{Strategy: m.Scenario.Strategies[0], Series: map[record.Signal]record.Series{record.RedisHits: {{Value: 10_000}}}}
	for i := range int64(20) {
		trial.Series[record.DBDemand] = append(trial.Series[record.DBDemand], record.Sample{At: time.Duration(i) * time.Second, Value: i * demandQPS})
	}
	for _, stream := range m.Scenario.Traffic {
		count := min(int64(stream.Rate*m.Scenario.Duration.Seconds()), 10_000)
		trial.Streams = append(trial.Streams, record.Stream{Name: stream.Name, Windows: []record.Window{{Outcomes: [record.NumOutcomes]int64{count}, Good: count, Reads: count}}})
	}
	return trial
}

func TestLimitationsMakeATrialInconclusive(t *testing.T) {
	for _, c := range []struct {
		settings []string
		want     record.Reason
	}{
		{nil, ""},
		{[]string{"traffic.0.keys={dist: hot}"}, record.KeysNotScalable},
		{[]string{"traffic.0.keys={dist: hot, count: 5000}"}, record.TimeNotScalable},
		{[]string{"traffic=[{rate: 200k}, {rate: 10, op: update}]"}, record.StreamNotScalable},
		{[]string{"service.instances=200", "strategies=[local-cache]"}, record.InstancesNotScalable},
		{[]string{"service.instances=200", "strategies=[rate-limit]"}, ""},
		{[]string{"faults=[{at: 30s, do: redis-freeze, for: 3s}]"}, record.TimeNotScalable},
		{[]string{"faults=[{at: 30s, do: tune, set: cache.ttl, to: 500ms}]"}, record.TimeNotScalable},
		{[]string{"faults=[{at: 30s, do: tune, set: cache.ttl, to: 1m}]"}, ""},
		{[]string{"faults=[{at: 30s, do: instance-restart}]"}, record.TimeNotScalable},
		{[]string{"strategies=['breaker(cooldown=30s)']"}, record.TimeNotScalable},
		{[]string{"strategies=[custom]"}, record.DimensionUndeclared},
		{[]string{"strategies=['local-cache(size=50)']"}, record.ResourceNotScalable},
		{[]string{"strategies=['bulkhead(concurrency=5)']"}, record.ResourceNotScalable},
		{[]string{"service.pool=5"}, record.ResourceNotScalable},
		{[]string{"cache.maxmemory=100MB"}, record.ResourceNotScalable},
		{[]string{"db={query_cost: 0s}"}, record.ResourceNotScalable},
	} {
		m := buildModel(t, c.settings...)
		trial := newTrial(m, 5000)
		m.MarkLimitations(trial)
		if c.want == "" && trial.Reasons != nil || c.want != "" && !slices.Contains(trial.Reasons, c.want) {
			t.Errorf("%q: got %v, want %q", c.settings, trial.InconclusiveMessages, c.want)
		}
	}
}

func TestRoundedPoolMattersOnlyUnderLoad(t *testing.T) {
	m := buildModel(t, "service.pool=5")
	trial := newTrial(m, 10)
	m.MarkLimitations(trial)
	assertEqual(t, "reasons", trial.Reasons, nil)
}

func TestSheddingNeedsEnoughQueriesForEachInstance(t *testing.T) {
	for _, c := range []struct {
		setting   string
		shedCount int64
		want      []record.Reason
	}{
		{"db.qps=30k", 1, nil},
		{"db.qps=1875", 0, nil},
		{"db.qps=1875", 1, []record.Reason{record.ResourceNotScalable}},
	} {
		m := buildModel(t, c.setting, "db.query_cost=40ms")
		trial := newTrial(m, 5000)
		trial.Streams[0].Windows[0].Outcomes[record.Shed] = c.shedCount
		m.MarkLimitations(trial)
		assertEqual(t, c.setting, trial.Reasons, c.want)
	}
}

func TestExternalServiceMustScaleItself(t *testing.T) {
	const plain, scaled = "target={command: [app], read: 'GET /{key}'}", "target={command: [app, '${SCALE_LOAD}', '${SCALE_KEYS}'], read: 'GET /{key}'}"
	ownTTL := &record.WarmUp{Expiring: 1, ShortTTL: time.Minute, MedianTTL: time.Minute, Factor: 1}
	modelTTL := &record.WarmUp{Expiring: 1, ShortTTL: 6 * time.Minute, MedianTTL: 6 * time.Minute, Factor: 1}
	for name, c := range map[string]struct {
		target               string
		warmUp               *record.WarmUp
		demandQPS, redisHits int64
		want                 []record.Reason
	}{
		"idle database":    {plain, modelTTL, 10, 10_000, nil},
		"own TTL":          {plain, ownTTL, 10, 10_000, []record.Reason{record.TimeNotScalable}},
		"in-process cache": {plain, modelTTL, 10, 1000, []record.Reason{record.ResourceNotScalable}},
		"full pool":        {plain, modelTTL, 600, 10_000, []record.Reason{record.ResourceNotScalable}},
		"scales itself":    {scaled, modelTTL, 600, 1000, nil},
	} {
		m := buildModel(t, c.target)
		trial := newTrial(m, c.demandQPS)
		trial.Warming, trial.Series[record.RedisHits], trial.Series[record.DBConcurrency] = c.warmUp, record.Series{{Value: c.redisHits}}, record.Series{{Value: 24}}
		m.MarkLimitations(trial)
		assertEqual(t, name, trial.Reasons, c.want)
	}
}

func TestChooseFactors(t *testing.T) {
	limits := Limits{Rate: 10_000, Budget: time.Minute}
	for _, c := range []struct {
		settings []string
		want     scenarios.Factors
	}{
		{nil, scenarios.Factors{Load: 20, Time: 15}},
		{[]string{"duration=40s", "data.rows=2M"}, scenarios.Factors{Load: 20, Time: 1}},
		{[]string{"duration=40s", "data.rows=4000", "traffic.0.rate=4000", "db.qps=1600"}, scenarios.FullScale()},
		{[]string{"data.rows=1B", "traffic.0.rate=10M", "db.qps=1M"}, scenarios.Factors{Load: 1000, Time: 15}},
	} {
		s := loadProduction(t, c.settings...)
		got, err := ChooseFactors(s, s.PeakRate(), limits)
		if err != nil || got != c.want {
			t.Errorf("%q: got %s, %v; want %s", c.settings, got, err, c.want)
		}
	}
}
