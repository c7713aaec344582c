package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/cachequake/cachequake/internal/suggest"
	"github.com/cachequake/cachequake/internal/yamlconfig"
)

// resolveStrategies validates the strategies, and returns a map from each one's canonical form to its name in the list.
func (r resolver) resolveStrategies() map[string]string {
	if len(r.s.Strategies) == 0 {
		r.s.Strategies = r.defaultStrategies()
	}
	namesByCanonical := map[string]string{}
	for i, text := range r.s.Strategies {
		path := yamlconfig.ItemPath("strategies", i)
		canonical, ok := r.canonicaliseStrategy(path, text)
		if !ok {
			continue
		}
		if duplicate, isDuplicate := namesByCanonical[canonical]; isDuplicate {
			r.Failf(path, "%q is the same strategy as %q", text, duplicate)
		}
		if r.s.Strategies[i] = strings.TrimSpace(text); r.s.Target != nil {
			r.s.Strategies[i] = canonical
		}
		namesByCanonical[canonical] = r.s.Strategies[i]
	}
	return namesByCanonical
}

func (r resolver) canonicaliseStrategy(path, text string) (canonical string, ok bool) {
	if r.s.Target != nil {
		return r.findVariantName(path, text)
	}
	if strings.Count(text, "(") != strings.Count(text, ")") {
		r.Failf(path, "%q has an unmatched bracket; inside [ ] or { }, a strategy with a comma needs quotes", text)
		return "", false
	}
	if r.validator == nil {
		return strings.ToLower(strings.TrimSpace(text)), true
	}
	canonical, err := r.validator.Strategy(text)
	if err != nil {
		r.Failf(path, "%w", err)
	}
	return canonical, err == nil
}

func (r resolver) defaultStrategies() []string {
	if r.s.Target != nil {
		return r.s.Target.variantNames()
	}
	return []string{"none"}
}

// resolveExpectations validates every expect line, and drops those on a strategy that the command line replaced.
func (r resolver) resolveExpectations(namesByCanonical map[string]string) {
	declaredStrategies := r.declaredStrategies
	if len(declaredStrategies) == 0 {
		declaredStrategies = r.defaultStrategies()
	}
	// The file's list may have been replaced because it is invalid, so its errors are not reported.
	silentResolver, declaredSet := r, map[string]bool{}
	silentResolver.Decoder = newDecoder(yamlconfig.Origin{})
	for _, text := range declaredStrategies {
		canonical, _ := silentResolver.canonicaliseStrategy("", text)
		declaredSet[canonical] = true
	}
	// isInRun also replaces *strategy with its name in the run's list.
	isInRun := func(path string, strategy *string) bool {
		if !r.Has(path) {
			return true
		}
		canonical, valid := r.canonicaliseStrategy(path, *strategy)
		listedName, listed := namesByCanonical[canonical]
		if listed {
			*strategy = listedName
		} else if valid && !declaredSet[canonical] {
			r.Failf(path, "%q is not one of this file's strategies (%s), so the line could never fail", *strategy, english.WordSeries(declaredStrategies, "and"))
		}
		return listed
	}
	var applied []Expectation
	for i, line := range r.s.Expect {
		path := yamlconfig.ItemPath("expect", i)
		subjectRuns, referenceRuns := isInRun(path+".strategy", &line.Strategy), isInRun(path+".relative_to", &line.RelativeTo)
		if line.Strategy == "" && len(declaredStrategies) == 1 && slices.Equal(r.s.Strategies, []string{line.RelativeTo}) {
			r.Failf(path+".relative_to", "%s is the only strategy, so the line could never fail", line.RelativeTo)
		}
		if r.resolveExpectation(path, &line); subjectRuns && referenceRuns {
			applied = append(applied, line)
		}
	}
	if skipped := len(r.s.Expect) - len(applied); skipped > 0 {
		r.s.Notes = append(r.s.Notes, fmt.Sprintf("%d of %d expect lines are skipped: they name a strategy that is not being run", skipped, len(r.s.Expect)))
	}
	r.s.Expect = applied
}

func (r resolver) resolveExpectation(path string, e *Expectation) {
	if e.RelativeTo != "" && e.RelativeTo == e.Strategy {
		r.Failf(path+".relative_to", "compares %s with itself", e.Strategy)
	}
	r.checkWindow(path, e.From, e.Until)
	switch {
	case e.Min == nil && e.Max == nil:
		r.Failf(path, "needs min, max or both")
	case e.Min != nil && e.Max != nil && *e.Min > *e.Max:
		r.Failf(path+".min", "%g is above max, which is %g", *e.Min, *e.Max)
	}
	if r.Has(path + ".stream") {
		r.resolveStreamName(path+".stream", &e.Stream)
	}
	e.Metric = strings.ToLower(e.Metric)
	// A bound of 99 where 0.99 was meant would always fail, or always pass.
	if (e.Metric == "goodput" || e.Metric == "hit_ratio") && e.RelativeTo == "" {
		for _, bound := range []*float64{e.Min, e.Max} {
			if bound != nil && *bound > 1 {
				r.Failf(path, "%s is a fraction from 0 to 1, so %g is out of range; did you mean %g%%?", e.Metric, *bound, *bound)
			}
		}
	}
	if r.validator != nil {
		if err := r.validator.Metric(e.Metric, e.From != 0 || e.Until != nil, e.Stream != ""); err != nil {
			r.Failf(path+".metric", "%w", err)
		}
	}
}

func (r resolver) resolveStreamName(path string, name *string) {
	var names []string
	for _, stream := range r.s.Traffic {
		names = append(names, stream.Name)
	}
	if i := yamlconfig.IndexFold(names, *name); i >= 0 {
		*name = names[i]
	} else {
		r.Failf(path, "%w", suggest.Unknown("stream", *name, names))
	}
}
