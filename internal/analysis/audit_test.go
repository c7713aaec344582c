package analysis

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

func newUndefendedService() simulatedService {
	return simulatedService{workers: 1000, pool: 10, queriesPerRow: 1, timeout: 500 * ms}
}

func TestFindingsAndRemedies(t *testing.T) {
	type want struct {
		Conclusion
		remedies []Remedy
	}
	exposed := func(reason record.Reason, remedies ...Remedy) want {
		return want{Conclusion{Exposed, reason}, remedies}
	}
	for name, c := range map[string]struct {
		change func(*simulatedService)
		attack scenarios.Attack
		want   want
	}{
		"five queries a row":                     {func(s *simulatedService) { s.queriesPerRow = 5 }, scenarios.RandomAbsent, exposed(AbsentIDsReachDatabase, AddBloomFilter)},
		"one connection":                         {func(s *simulatedService) { s.pool = 1 }, scenarios.RepeatedAbsent, exposed(AbsentIDsReachDatabase, AddNullCache)},
		"a null cache":                           {func(s *simulatedService) { s.nullCache, s.sessionQuery = true, true }, scenarios.RepeatedAbsent, want{Conclusion: Conclusion{Protected, AbsentIDsStopped}}},
		"three workers":                          {func(s *simulatedService) { s.workers = 3 }, scenarios.HotKey, exposed(Stampede, AddMutex)},
		"one worker":                             {func(s *simulatedService) { s.workers = 1 }, scenarios.HotKey, want{Conclusion: Conclusion{Unknown, LowConcurrency}}},
		"singleflight":                           {func(s *simulatedService) { s.singleflight, s.sessionQuery = true, true }, scenarios.HotKey, want{Conclusion: Conclusion{Protected, LoadsMerged}}},
		"equal TTLs":                             {func(*simulatedService) {}, scenarios.MassExpiry, exposed(TTLsEqual, AddJitter)},
		"a narrow spread":                        {func(s *simulatedService) { s.ttlSpread = 3 * second }, scenarios.MassExpiry, exposed(TTLsTooNarrow, WidenTTLSpread)},
		"a wide spread":                          {func(s *simulatedService) { s.ttlSpread = 144 * second }, scenarios.MassExpiry, want{Conclusion: Conclusion{Protected, TTLsSpread}}},
		"a ten-second client":                    {func(s *simulatedService) { s.timeout = 10 * second }, scenarios.RedisDown, exposed(DatabaseOverloaded, AddBulkhead, AddStaleCopy)},
		"a local cache beside sessions in Redis": {func(s *simulatedService) { s.localCache = true }, scenarios.RedisDown, want{Conclusion: Conclusion{Unknown, LocalCacheHides}}},
		"failing fast":                           {func(s *simulatedService) { s.failFast = true }, scenarios.RedisDown, exposed(UsersNotServed, AddStaleCopy)},
	} {
		t.Run(name, func(t *testing.T) {
			service := newUndefendedService()
			c.change(&service)
			_, findings := service.audit(t)
			if f := findings[slices.Index(scenarios.Attacks(), c.attack)]; f.Conclusion != c.want.Conclusion || !slices.Equal(f.Remedies, c.want.remedies) {
				t.Errorf("got %v with %v, want %v", f.Conclusion, f.Remedies, c.want)
			}
		})
	}
}

func TestCalibrationClassifiesQueries(t *testing.T) {
	service := newUndefendedService()
	service.queriesPerRow, service.sessionQuery, service.healthCheckQPS = 3, true, 20
	calibration, _ := service.audit(t)
	for _, got := range calibration.Queries {
		want := map[string]QueryProfile{rowQuery: {PerMiss: 1, PerAbsent: 1}, detailQuery: {PerMiss: 2}, sessionQuery: {PerRequest: 1}, healthQuery: {BackgroundQPS: 20}}[got.Fingerprint]
		if got.PerMiss != want.PerMiss || got.PerAbsent != want.PerAbsent || got.PerRequest != want.PerRequest || got.BackgroundQPS < want.BackgroundQPS-1 || got.BackgroundQPS > want.BackgroundQPS+1 {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if m := calibration.Model; m.QueriesPerLoad != 3 || m.QueriesPerAbsent != 1 || len(m.ExemptQueries) != 2 || calibration.Concurrency != service.pool {
		t.Errorf("model %+v, concurrency %d", m, calibration.Concurrency)
	}
}

func TestTTLsThatTakeFewValuesAreNoSpread(t *testing.T) {
	for _, c := range []struct {
		keys, peak int
		want       float64
	}{{150, 4, 400}, {150, 75, 2}, {750, 150, 1}} {
		if got := measureTTLSpread(&record.WarmUp{Reads: 150, Expiring: c.keys, PeakExpiring: c.peak, ShortTTL: time.Hour, LongTTL: time.Hour + 360*second}); got != c.want {
			t.Errorf("%d of the %d TTLs of 150 rows in one second: a spread of %v s, want %v", c.peak, c.keys, got, c.want)
		}
	}
}

func TestServiceSettingsNeverImproveAFinding(t *testing.T) {
	transformations := map[string]func(*simulatedService, *rand.Rand){
		"a longer client timeout": func(s *simulatedService, random *rand.Rand) { s.timeout *= time.Duration(2 + random.IntN(20)) },
		"fewer workers":           func(s *simulatedService, random *rand.Rand) { s.workers = 1 + random.Int64N(min(s.workers, 6)) },
		"a smaller pool":          func(s *simulatedService, random *rand.Rand) { s.pool = 1 + random.Int64N(min(s.pool, 6)) },
		"more queries per row":    func(s *simulatedService, random *rand.Rand) { s.queriesPerRow += 1 + random.Int64N(8) },
		"a health check":          func(s *simulatedService, random *rand.Rand) { s.healthCheckQPS = 1 + random.Int64N(100) },
	}
	results := map[Exposure]int{}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 2))
		service := simulatedService{
			nullCache: random.IntN(2) == 0, singleflight: random.IntN(2) == 0, failFast: random.IntN(2) == 0, sessionQuery: random.IntN(2) == 0,
			ttlSpread: []time.Duration{0, 2 * second, time.Minute}[random.IntN(3)], timeout: 500 * ms,
			workers: []int64{4, 16, 1000}[random.IntN(3)], pool: []int64{4, 10, 50}[random.IntN(3)], queriesPerRow: 1 + random.Int64N(2),
		}
		_, before := service.audit(t)
		for name, transform := range transformations {
			changed := service
			transform(&changed, rand.New(rand.NewPCG(seed, 3)))
			_, after := changed.audit(t)
			for i, f := range after {
				if results[before[i].Result]++; f.Result == Protected && before[i].Result != Protected {
					t.Errorf("seed %d, %s: %s was %v and became %v for %+v", seed, name, f.Attack, before[i].Conclusion, f.Conclusion, changed)
				}
			}
		}
	}
	if results[Exposed] < 100 || results[Protected] < 30 {
		t.Errorf("the drawn services are too one-sided to test anything: %v", results)
	}
}
