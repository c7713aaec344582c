package analysis

import (
	"time"

	"github.com/cachequake/cachequake/internal/record"
)

// maxQueueTime is the wait for a worker that the database may work off, as after a rate limiter's burst.
const maxQueueTime = 125 * time.Millisecond

// saturatedShare is the share of its capacity at which an external service counts as filling the
// database. Its connection pool holds back the rest of its demand, so more may never be seen.
const saturatedShare = 0.95

// overloadsDatabase reports whether demand outran the capacity in a burst, or used it all for a second.
func (v *View) overloadsDatabase() bool {
	db := v.Scenario.DB
	if db.Capacity() == 0 {
		return false
	}
	limit := db.Capacity()
	if v.Scenario.Target != nil {
		limit *= saturatedShare
	}
	// Over less than a few queries' time, a burst that finds idle workers would pass for saturation.
	span := min(max(time.Second, 4*db.QueryCost.Std()), v.End()-v.From)
	sustained, _ := computePeakRateOver(span, v.Series(record.DBDemand), v.From, v.Until)
	return sustained > limit || v.buildsQueue()
}

// buildsQueue replays the demand through a queue that drains at the capacity.
func (v *View) buildsQueue() bool {
	capacity := v.Scenario.DB.Capacity()
	maxBacklog := float64(v.Scenario.DB.Workers) + capacity*maxQueueTime.Seconds()
	samples, backlog := sliceSeries(v.Series(record.DBDemand), v.From, v.Until), 0.0
	for i := 1; i < len(samples); i++ {
		arrived, drained := float64(samples[i].Value-samples[i-1].Value), capacity*(samples[i].At-samples[i-1].At).Seconds()
		if backlog = max(0, backlog+arrived-drained); backlog > maxBacklog {
			return true
		}
	}
	return false
}

// OverloadsDatabase reports whether any trial that counts did.
func (s *Strategy) OverloadsDatabase() bool { return s.inAnyTrial((*View).overloadsDatabase) }
