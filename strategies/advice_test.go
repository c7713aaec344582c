package strategies

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestEveryMitigationDeclaresRisksAndAdvice(t *testing.T) {
	badValue := regexp.MustCompile(`NaN|Inf|%!|\b0\b`)
	measured := Observations{Rows: 4000, Instances: 3, Workers: 32, WarmStart: true, CapacityQPS: 1600, SpareQPS: 1500, SlowestLoad: time.Second, FalsePositiveRate: 0.0082}
	for _, m := range Builtin() {
		if len(m.Risks) == 0 || m.Advice == nil || !strings.HasSuffix(m.Advice(measured), ".") {
			t.Errorf("%s lacks risks or advice", m.Name)
		} else if advice := m.Advice(Observations{}); badValue.MatchString(advice) {
			t.Errorf("%s quotes a value that was not measured: %s", m.Name, advice)
		}
	}
}

func TestSpreadAdviceAppearsOnceWithItsValues(t *testing.T) {
	observed := Observations{Mitigations: []string{"jitter", "preheat"}, Rows: 4000, WarmStart: true, SpareQPS: 1600}
	advice := newJitter().Advice(observed) + newPreheat().Advice(observed)
	for _, value := range []string{"4,000", "1,600", "2.5 s", "625 s", "±8.7%"} {
		if strings.Count(advice, value) != 1 {
			t.Errorf("%q is not exactly once in: %s", value, advice)
		}
	}
}
