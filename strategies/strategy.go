package strategies

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Strategy is a set of mitigations with their parameters, in the catalogue's order. The zero value is "none".
type Strategy struct{ mitigations []configuredMitigation }

const none = "none"

// String returns the canonical form, which is equal for equivalent strategies and parses back to the same one.
func (s Strategy) String() string {
	if len(s.mitigations) == 0 {
		return none
	}
	texts := s.Names()
	for i, p := range s.mitigations {
		var assignments []string
		for _, param := range p.Params {
			if value, ok := p.overrides[param.Name]; ok {
				assignments = append(assignments, param.Name+"="+value)
			}
		}
		if len(assignments) > 0 {
			texts[i] += "(" + strings.Join(assignments, ",") + ")"
		}
	}
	return strings.Join(texts, "+")
}

// Names lists the mitigations.
func (s Strategy) Names() []string {
	names := make([]string, len(s.mitigations))
	for i, p := range s.mitigations {
		names[i] = p.Name
	}
	return names
}

// Has reports whether the strategy has a mitigation.
func (s Strategy) Has(name string) bool { return s.findIndex(normalizeText(name)) >= 0 }

func (s Strategy) findIndex(name string) int {
	return slices.IndexFunc(s.mitigations, func(p configuredMitigation) bool { return p.Name == name })
}

// With returns a copy in which a setting such as "jitter.spread" has another value.
func (s Strategy) With(setting, value string) (Strategy, error) {
	name, param, err := splitSetting(setting)
	if err != nil {
		return s, err
	}
	i := s.findIndex(name)
	if i < 0 {
		return s, fmt.Errorf("cannot set %s: %s has no %s", setting, s, name)
	}
	mitigations := slices.Clone(s.mitigations)
	mitigations[i], err = mitigations[i].withParam(param, value)
	return Strategy{mitigations}, err
}

// NeedsUpdater reports whether one more process must open this strategy, with Config.Updater set.
func (s Strategy) NeedsUpdater() bool { return s.Has(queueRefreshName) }

// RedisTimeout returns the timeout with which the service should build its Redis client, if the strategy sets one.
func (s Strategy) RedisTimeout() (time.Duration, bool) {
	i := s.findIndex(redisTimeoutName)
	if i < 0 {
		return 0, false
	}
	return s.mitigations[i].resolveArgs(Config{}).Duration("after"), true
}

// checkCompatibility rejects two owners of one slot, and a mitigation whose Needs are not met.
func (s Strategy) checkCompatibility() error {
	owners := map[Slot]string{}
	for _, p := range s.mitigations {
		for _, slot := range p.Owns {
			if owner, isOwned := owners[slot]; isOwned {
				return fmt.Errorf("%s and %s both fill the %s slot; choose one", owner, p.Name, slot)
			}
			owners[slot] = p.Name
		}
		if len(p.Needs) > 0 && !slices.ContainsFunc(p.Needs, s.Has) {
			return fmt.Errorf("%s needs %s in the same strategy", p.Name, strings.Join(p.Needs, " or "))
		}
	}
	return nil
}

func splitSetting(setting string) (mitigation, param string, err error) {
	mitigation, param, ok := strings.Cut(normalizeText(setting), ".")
	if !ok {
		return "", "", fmt.Errorf("%q is not a setting; write MITIGATION.PARAMETER, as in rate-limit.rate", setting)
	}
	return mitigation, param, nil
}

func normalizeText(text string) string { return strings.ToLower(strings.TrimSpace(text)) }
