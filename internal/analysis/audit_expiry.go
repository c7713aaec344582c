package analysis

import (
	"math"

	"github.com/cachequake/cachequake/internal/record"
)

// The reasons for the findings about a mass expiry.
const (
	TTLsSpread    record.Reason = "ttls_spread"
	TTLsTooNarrow record.Reason = "ttls_too_narrow"
	TTLsEqual     record.Reason = "ttls_equal"
	// SpreadNotTested means that a short CACHE_TTL_MS shrank a spread that is wide at the real TTL.
	SpreadNotTested record.Reason = "spread_not_tested"
	// ReloadsAbsorbed means that a service with its own expiry clock reloaded the batch with no harm.
	ReloadsAbsorbed record.Reason = "reloads_absorbed"
)

// The remedies for a mass expiry.
const (
	AddJitter      Remedy = "jitter"
	WidenTTLSpread Remedy = "wider-ttl-spread"
	LimitRefreshes Remedy = "fewer-refreshes-at-once"
)

// MassExpiryStats are those of a batch of rows that were cached together.
type MassExpiryStats struct {
	Rows  int     `json:"rows"`
	Loads float64 `json:"loads"`
	// PeakLoadQPS and CapacityQPS are in rows per second.
	PeakLoadQPS float64 `json:"peak_load_qps"`
	CapacityQPS float64 `json:"capacity_qps"`
	// SpreadSeconds is the time over which the real TTLs spread the batch, and AbsorbedRows the largest
	// batch that CapacityQPS reloads in that time. Both are absent if rows do not expire by their TTLs in Redis.
	SpreadSeconds float64 `json:"spread_s,omitempty"`
	AbsorbedRows  float64 `json:"absorbed_rows,omitempty"`
}

const (
	// MinTTLSpread is in seconds. The audit's batch is one second of the capacity, so over this time it takes a quarter.
	MinTTLSpread = 4
	// equalTTLSpread is in seconds. Less comes of rounding to whole seconds, and of the time that the warm-up took.
	equalTTLSpread = 1.5
)

// measureTTLSpread returns the width, in seconds, of a uniform TTL distribution with the same peak expiry rate as these TTLs.
func measureTTLSpread(w *record.WarmUp) float64 {
	width := max((w.LongTTL-w.ShortTTL).Seconds()/0.9, 1)
	// TTLs that take only a few values are far denser than their range suggests. With several keys a row, any of them may be the row's.
	if expected := float64(w.Expiring) / width; float64(w.PeakExpiring) > expected+4*math.Sqrt(expected)+4 {
		return float64(min(int64(w.Expiring), w.Reads)) / float64(w.PeakExpiring)
	}
	return width
}

func (f *Finding) examineMassExpiry() {
	v, perLoad := f.evaluateFrom(0), f.Calibration.Model.QueriesPerLoad
	warming := v.Trial.Warming
	m := &MassExpiryStats{
		Rows: v.Scenario.Traffic[0].Keys.Count, Loads: v.Value(MetricDemand) / perLoad,
		PeakLoadQPS: v.Value(MetricDemandPeak) / perLoad, CapacityQPS: math.Round(v.Scenario.DB.Capacity() / perLoad),
	}
	f.MassExpiry = m
	if !warming.Shifted {
		f.examineDeferredExpiry()
		return
	}
	m.SpreadSeconds = measureTTLSpread(warming)
	m.AbsorbedRows = math.Round(m.SpreadSeconds * m.CapacityQPS)
	switch isBreached := f.Users.Breach != nil || v.overloadsDatabase(); {
	case m.SpreadSeconds <= equalTTLSpread && isBreached:
		f.conclude(Exposed, TTLsEqual, AddJitter)
	case m.SpreadSeconds <= equalTTLSpread:
		f.conclude(Unknown, record.ExpiryNotObserved)
	case m.SpreadSeconds < MinTTLSpread || v.overloadsDatabase():
		f.conclude(Exposed, TTLsTooNarrow, WidenTTLSpread)
	case isBreached:
		f.conclude(Unknown, ServiceOverloaded)
	default: // the spread is wide, and its densest second did no harm
		f.conclude(Protected, TTLsSpread)
	}
}

// examineDeferredExpiry goes by the trial alone, since the TTLs in Redis say nothing of when such a service reloads.
func (f *Finding) examineDeferredExpiry() {
	m := f.MassExpiry
	// Jitter shows in the TTLs in Redis, or in loads that came well before the TTL's end.
	remedy, realSpread := AddJitter, measureTTLSpread(f.Calibration.Baseline.Trial.Warming)
	if early := f.View.Between(0, f.View.Scenario.Cache.TTL.Std()*3/4).Value(MetricDemand); early >= minDecisiveCount || realSpread > equalTTLSpread {
		remedy = WidenTTLSpread
	}
	switch {
	case realSpread >= MinTTLSpread && (f.Users.Breach != nil || f.View.overloadsDatabase()):
		f.conclude(Unknown, SpreadNotTested)
	case f.Users.Breach != nil && m.Loads > 0:
		f.conclude(Exposed, UsersNotServed, remedy)
	case f.View.overloadsDatabase():
		f.conclude(Exposed, DatabaseOverloaded, LimitRefreshes, remedy)
	case f.Users.Breach == nil && m.Loads >= float64(m.Rows)/2:
		f.conclude(Protected, ReloadsAbsorbed)
	default:
		f.conclude(Unknown, record.ExpiryNotObserved)
	}
}
