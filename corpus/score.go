package corpus

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cachequake/cachequake/scenarios"
)

// MaxInconclusiveShare bounds the share of attacks that may be graded Undecided.
const MaxInconclusiveShare = 0.10

// Grade compares a result with its label.
type Grade int

// The grades, from best to worst.
const (
	// Correct includes an inconclusive result whose label is inconclusive.
	Correct Grade = iota
	// Undecided is an inconclusive result whose label is protected or exposed.
	Undecided
	// Wrong is a protected or exposed result that differs from its label.
	Wrong
)

// Score is one attack's grade. For redis-down, Expected and Actual hold the database's result and then the users'.
type Score struct {
	Attack           scenarios.Attack
	Expected, Actual []Result
	Grade            Grade
	Evidence         string
}

type finding struct {
	Attack   scenarios.Attack `json:"attack"`
	Result   Result           `json:"result"`
	Evidence string           `json:"evidence"`
	Parts    []part           `json:"parts"`
}

type part struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
}

// ScoreAudit grades the given attacks in the contents of an audit.json. Each must have exactly one finding.
func (c Case) ScoreAudit(auditJSON []byte, attacks []scenarios.Attack) ([]Score, error) {
	var audit struct {
		Findings []finding `json:"findings"`
	}
	if err := json.Unmarshal(auditJSON, &audit); err != nil {
		return nil, fmt.Errorf("%s: audit.json: %w", c.Name, err)
	}
	var scores []Score
	for _, attack := range attacks {
		matches := slices.DeleteFunc(slices.Clone(audit.Findings), func(f finding) bool { return f.Attack != attack })
		if len(matches) != 1 {
			return nil, fmt.Errorf("%s: %s has %d findings; expected 1", c.Name, attack, len(matches))
		}
		score, err := scoreFinding(matches[0], c.Expected.selectResults(attack))
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", c.Name, attack, err)
		}
		scores = append(scores, score)
	}
	return scores, nil
}

func scoreFinding(f finding, expected []Result) (Score, error) {
	actual := []Result{f.Result}
	if f.Attack == scenarios.RedisDown {
		actual = []Result{f.findPart("database"), f.findPart("users")}
	}
	if err := validateResults(actual); err != nil {
		return Score{}, err
	}
	worst := slices.MaxFunc(actual, func(a, b Result) int { return slices.Index(listResults(), a) - slices.Index(listResults(), b) })
	if f.Result != worst {
		return Score{}, fmt.Errorf("result %q is not the worst of its parts %q", f.Result, actual)
	}
	score := Score{Attack: f.Attack, Expected: expected, Actual: actual, Evidence: f.Evidence}
	for i, label := range expected {
		score.Grade = max(score.Grade, gradeResult(actual[i], label))
	}
	return score, nil
}

// findPart returns "" for a missing part, unless the whole finding is inconclusive and has none.
func (f finding) findPart(name string) Result {
	if len(f.Parts) == 0 && f.Result == Inconclusive {
		return Inconclusive
	}
	if i := slices.IndexFunc(f.Parts, func(p part) bool { return p.Name == name }); i >= 0 {
		return f.Parts[i].Result
	}
	return ""
}

func gradeResult(actual, expected Result) Grade {
	switch actual {
	case expected:
		return Correct
	case Inconclusive:
		return Undecided
	default:
		return Wrong
	}
}

// ScoredCase is a case with the scores of one audit.
type ScoredCase struct {
	Case
	Scores []Score
}

// Totals count attacks by grade.
type Totals struct{ Attacks, Undecided, Wrong int }

// CountGrades sums the scores of all the cases.
func CountGrades(cases []ScoredCase) Totals {
	var totals Totals
	for _, c := range cases {
		for _, score := range c.Scores {
			totals.Attacks++
			switch score.Grade {
			case Undecided:
				totals.Undecided++
			case Wrong:
				totals.Wrong++
			}
		}
	}
	return totals
}

// Check returns an error if any result is wrong, or the undecided share exceeds MaxInconclusiveShare.
func (t Totals) Check() error {
	if t.Wrong > 0 || float64(t.Undecided) > MaxInconclusiveShare*float64(t.Attacks) {
		return fmt.Errorf("of %d results, %d are wrong and %d inconclusive; expected 0 wrong and at most %.0f%% inconclusive",
			t.Attacks, t.Wrong, t.Undecided, 100*MaxInconclusiveShare)
	}
	return nil
}
