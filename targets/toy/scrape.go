package toy

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/wait"
)

// counterSet is the parsed content of /metrics.
type counterSet struct {
	signals map[record.Signal]int64
	// demand is the loads that each stream has caused.
	demand    map[int]int64
	isLoading bool
}

func (c *counterSet) add(other counterSet) {
	if c.signals == nil {
		c.signals, c.demand = map[record.Signal]int64{}, map[int]int64{}
	}
	for signal, count := range other.signals {
		c.signals[signal] += count
	}
	for stream, count := range other.demand {
		c.demand[stream] += count
	}
}

// sumCounters returns the sums over all instances, the killed ones included.
func (c *adminClient) sumCounters(ctx context.Context) (counterSet, error) {
	var group errgroup.Group
	for _, instance := range c.listUpInstances() {
		group.Go(func() error { return c.scrapeInstance(ctx, instance) })
	}
	if err := group.Wait(); err != nil {
		return counterSet{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	sum := counterSet{signals: maps.Clone(c.detachedCounters.signals), demand: maps.Clone(c.detachedCounters.demand)}
	for _, counters := range c.counters {
		sum.add(counters)
	}
	return sum, nil
}

// AwaitLoading returns the first instance that has a load in flight.
func (c *adminClient) AwaitLoading(ctx context.Context) (loadingInstance int, err error) {
	err = wait.Poll(ctx, 5*time.Millisecond, func() (bool, error) {
		for _, instance := range c.listUpInstances() {
			counters, err := c.fetchCounters(ctx, instance)
			if (err != nil || counters.isLoading) && c.isUp(instance) { // another fault may have just killed it
				loadingInstance = instance
				return true, err
			}
		}
		return false, nil
	})
	return loadingInstance, err
}

func (c *adminClient) scrapeInstance(ctx context.Context, instance int) error {
	counters, err := c.fetchCounters(ctx, instance)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isDown[instance] { // detached during the scrape, and its counters are already saved
		return nil
	}
	if err == nil {
		c.counters[instance] = counters
	}
	return err
}

func (c *adminClient) fetchCounters(ctx context.Context, instance int) (counterSet, error) {
	body, err := c.sendRequest(ctx, http.MethodGet, instance, metricsPath, nil)
	if err != nil {
		return counterSet{}, err
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(body))
	if err != nil {
		return counterSet{}, err
	}
	counters := counterSet{signals: map[record.Signal]int64{}, demand: map[int]int64{}}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			count := int64(metric.GetCounter().GetValue())
			switch name {
			case loadsInFlightMetric:
				counters.isLoading = metric.GetGauge().GetValue() > 0
			case queriesMetric:
				counters.signals[record.ServiceDBQueries] = count
			case eventsMetric:
				counters.signals[record.Signal(metric.GetLabel()[0].GetValue())] = count
			case loadsMetric:
				counters.signals[record.DBDemand] += count
				if stream, err := strconv.Atoi(metric.GetLabel()[0].GetValue()); err == nil {
					counters.demand[stream] = count
				} else {
					counters.signals[record.BackgroundLoads] = count
				}
			}
		}
	}
	return counters, nil
}
