package strategies

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cachequake/cachequake/internal/suggest"
)

const maxStrategyBytes = 4096

// Parse reads a strategy such as "bloom+jitter(spread=0.3)". Order, letter case and spacing do not matter.
func (c Catalogue) Parse(text string) (Strategy, error) {
	if len(text) > maxStrategyBytes {
		return Strategy{}, fmt.Errorf("the strategy is %d bytes long; expected at most %d bytes", len(text), maxStrategyBytes)
	}
	text = normalizeText(text)
	if text == none {
		return Strategy{}, nil
	}
	var s Strategy
	for _, term := range splitTerms(text) {
		p, err := c.parseTerm(strings.TrimSpace(term))
		if err != nil {
			return Strategy{}, err
		}
		if s.Has(p.Name) {
			return Strategy{}, fmt.Errorf("%s is named twice", p.Name)
		}
		s.mitigations = append(s.mitigations, p)
	}
	order := c.listNames()
	slices.SortFunc(s.mitigations, func(a, b configuredMitigation) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) })
	return s, s.checkCompatibility()
}

// splitTerms splits at each + outside parentheses, so that a number such as 1e+3 is not split.
func splitTerms(text string) []string {
	var terms []string
	start, inParentheses := 0, false
	for i, r := range text {
		switch {
		case r == '(' || r == ')':
			inParentheses = r == '('
		case r == '+' && !inParentheses:
			terms = append(terms, text[start:i])
			start = i + 1
		}
	}
	return append(terms, text[start:])
}

func (c Catalogue) parseTerm(term string) (configuredMitigation, error) {
	name, list, hasParams := strings.Cut(term, "(")
	name = strings.TrimSpace(name)
	list, closed := strings.CutSuffix(list, ")")
	switch {
	case name == "":
		return configuredMitigation{}, errors.New(`a mitigation's name is missing; write "none", or names joined by +`)
	case name == none:
		return configuredMitigation{}, errors.New(`"none" takes no parameters, and cannot be combined with a mitigation`)
	case strings.ContainsAny(name, ", \t=)") || hasParams && (!closed || strings.ContainsAny(list, "()")):
		return configuredMitigation{}, fmt.Errorf("cannot parse %q; join mitigations with + and put parameters in parentheses, as in bloom+jitter(spread=0.3)", term)
	}
	p, err := c.findMitigation(name)
	if err != nil {
		return p, err
	}
	var seen []string
	for setting := range strings.SplitSeq(list, ",") {
		param, value, ok := strings.Cut(setting, "=")
		param = strings.TrimSpace(param)
		switch {
		case param == "" && !ok:
			continue
		case !ok:
			return p, fmt.Errorf("%s: %q is not of the form NAME=VALUE", name, param)
		case slices.Contains(seen, param):
			return p, fmt.Errorf("%s.%s is given twice", name, param)
		}
		seen = append(seen, param)
		if p, err = p.withParam(param, value); err != nil {
			return p, err
		}
	}
	return p, nil
}

// CheckTune returns an error if Cache.Tune would reject this value for a setting such as "rate-limit.rate".
func (c Catalogue) CheckTune(setting, value string) error {
	name, param, err := splitSetting(setting)
	if err != nil {
		return err
	}
	p, err := c.findMitigation(name)
	if err != nil {
		return err
	}
	_, err = p.withTunedParam(param, value)
	return err
}

func (c Catalogue) findMitigation(name string) (configuredMitigation, error) {
	names := c.listNames()
	i := slices.Index(names, name)
	if i < 0 {
		return configuredMitigation{}, suggest.Unknown("mitigation", name, append(names, none))
	}
	if slices.Contains(names[i+1:], name) {
		return configuredMitigation{}, fmt.Errorf("the catalogue has two mitigations named %s", name)
	}
	return configuredMitigation{Mitigation: c[i]}, nil
}

func (c Catalogue) listNames() []string {
	names := make([]string, len(c))
	for i, m := range c {
		names[i] = m.Name
	}
	return names
}
