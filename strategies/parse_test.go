package strategies

import (
	"strings"
	"testing"
	"time"
)

func TestEquivalentStrategiesHaveOneCanonicalForm(t *testing.T) {
	for text, want := range map[string]string{
		" None ":                               "none",
		"jitter+null-cache+bloom":              "bloom+null-cache+jitter",
		"JITTER ( Spread = .50 ) + Mutex()":    "mutex+jitter",
		"mutex(poll=0.02s, lock_ttl=2000ms,)":  "mutex(lock_ttl=2s,poll=20ms)",
		"mutex(lock_ttl=AUTO)":                 "mutex",
		"rate-limit(rate=1e+3)+bloom":          "bloom+rate-limit(rate=1000)",
		"bloom(rebuild=600s)":                  "bloom",
		"bloom(rebuild=90m)":                   "bloom(rebuild=1h30m)",
		"queue-refresh+double-cache(queue=+7)": "double-cache(queue=7)+queue-refresh",
	} {
		for range 2 { // the canonical form parses to itself
			strategy, err := Builtin().Parse(text)
			if text = strategy.String(); err != nil || text != want {
				t.Errorf("got %q, %v; want %q", text, err, want)
			}
		}
	}
}

func TestInvalidStrategyErrorNamesCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "name is missing",
		"bloom+":                        "name is missing",
		"jiter":                         `did you mean "jitter"`,
		"null_cache":                    `did you mean "null-cache"`,
		"non":                           `did you mean "none"`,
		"none+jitter":                   "cannot be combined",
		"bloom,jitter":                  "join mitigations with +",
		"jitter(spread=0.5":             "cannot parse",
		"jitter(spread=0.5+mutex(x=1)":  "cannot parse",
		"jitter(0.5)":                   "NAME=VALUE",
		"jitter(sprad=0.5)":             `did you mean "spread"`,
		"jitter(spread=2)":              "a number from 0 to 1",
		"jitter(spread=NaN)":            "a number from 0 to 1",
		"jitter(spread=auto)":           "a number from 0 to 1",
		"jitter(spread=0.1,spread=0.2)": "twice",
		"jitter+jitter":                 "twice",
		"mutex(lock_ttl=2)":             "a duration from 0s to 1h",
		"rate-limit(algorithm=token)":   "token-bucket",
		"singleflight(x=1)":             "there are none",
		"early-refresh+logical-expiry":  "logical-expiry and early-refresh both fill the expiry slot",
		"bloom+counting-bloom":          "bloom and counting-bloom both",
		"queue-refresh":                 "needs logical-expiry or double-cache",
		strings.Repeat("x", 5000):       "at most 4096 bytes",
	} {
		if _, err := Builtin().Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
	if _, err := append(Builtin(), newJitter()).Parse("jitter"); err == nil {
		t.Error("Parse accepted a name that is in the catalogue twice")
	}
}

func TestWithDoesNotModifyOriginal(t *testing.T) {
	original := must(Builtin().Parse("jitter(spread=0.2)+redis-timeout"))
	changed := must(must(original.With("Jitter.Spread", "0.5")).With("redis-timeout.after", "5ms"))
	if got := original.String() + " " + changed.String(); got != "jitter(spread=0.2)+redis-timeout jitter+redis-timeout(after=5ms)" {
		t.Error(got)
	}
	if after, ok := changed.RedisTimeout(); !ok || after != 5*time.Millisecond {
		t.Errorf("timeout %v, %v", after, ok)
	}
	if _, err := original.With("mutex.poll", "1s"); err == nil {
		t.Error("With accepted a mitigation that is not in the strategy")
	}
}

func TestCheckTune(t *testing.T) {
	for _, c := range []struct{ setting, value, want string }{
		{"rate-limit.rate", "500", ""},
		{"degrade.switch", "On", ""},
		{"logical-expiry.workers", "auto", ""},
		{"rate", "1", "MITIGATION.PARAMETER"},
		{"ratelimit.rate", "1", `did you mean "rate-limit"`},
		{"rate-limit.rate", "-1", "a number from"},
		{"jitter.spread", "0.1", "cannot be changed"},
	} {
		err := Builtin().CheckTune(c.setting, c.value)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s=%s: got %v, want %q", c.setting, c.value, err, c.want)
		}
	}
}

func TestEveryDefaultIsInItsRange(t *testing.T) {
	config := Config{TTL: 4 * time.Second, Rows: 4000, Capacity: 1600, Workers: 32, Instances: 3, LoadTime: 20 * time.Millisecond}
	for _, m := range Builtin() {
		args := configuredMitigation{Mitigation: m}.resolveArgs(config)
		for _, param := range m.Params {
			if _, err := param.Kind.canonicalize(args.Word(param.Name)); err != nil {
				t.Errorf("%s.%s: %v", m.Name, param.Name, err)
			}
		}
	}
}
