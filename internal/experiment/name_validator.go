package experiment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/internal/suggest"
	"github.com/cachequake/cachequake/strategies"
)

// nameValidator validates a scenario's strategies and metrics for the scenario loader.
type nameValidator struct{ catalogue strategies.Catalogue }

func (v nameValidator) Strategy(text string) (string, error) {
	strategy, err := v.catalogue.Parse(text)
	return strategy.String(), err
}

func (v nameValidator) Tune(setting, value string) error {
	return v.catalogue.CheckTune(setting, value)
}

func (nameValidator) Metric(name string, windowed, perStream bool) error {
	metrics := analysis.Metrics()
	names := make([]string, len(metrics))
	for i, metric := range metrics {
		names[i] = metric.Name
	}
	switch i := slices.Index(names, strings.ToLower(name)); {
	case i < 0:
		return suggest.Unknown("metric", name, names)
	case windowed && !metrics[i].Windowed:
		return fmt.Errorf("%s is measured over the whole trial, so it takes no from or until", name)
	case perStream && !metrics[i].PerStream:
		return fmt.Errorf("%s is not measured for each stream", name)
	}
	return nil
}
