package report

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/scenarios"
)

// absent stands in a table for what was not measured.
const absent = "–"

func formatValue(unit analysis.Unit, v float64) string {
	switch unit {
	case analysis.UnitRate:
		return formatRate(v)
	case analysis.UnitShare:
		return formatPercent(v)
	case analysis.UnitMillis:
		return formatMillis(v)
	case analysis.UnitSeconds:
		return formatSeconds(v)
	case analysis.UnitBytes:
		return humanize.Bytes(uint64(max(v, 0)))
	default:
		return formatNumber(v)
	}
}

func formatRate(v float64) string    { return formatNumber(v) + "/s" }
func formatMillis(v float64) string  { return formatNumber(v) + " ms" }
func formatSeconds(v float64) string { return formatNumber(v) + " s" }

// formatMetricText formats a metric's median with its unit.
func formatMetricText(s *analysis.Strategy, metric string) string {
	if !s.Has(metric) {
		return absent
	}
	return formatMetric(s.MedianTrial(), metric, s.Median(metric))
}

// formatMetric marks a percentile that is only the timeout as a lower bound.
func formatMetric(v *analysis.View, metric string, value float64) string {
	m, _ := analysis.MetricNamed(metric)
	text := formatValue(m.Unit, value)
	if m.Unit == analysis.UnitMillis && value >= 990*v.Scenario.Service.Timeout.Seconds() && v.IsCensored(metric) {
		return "≥ " + text
	}
	return text
}

// formatTTL rounds to the unit that a person would use.
func formatTTL(ttl time.Duration) string {
	switch {
	case ttl < 2*time.Minute:
		return formatSeconds(ttl.Seconds())
	case ttl < 10*time.Hour:
		return formatNumber(ttl.Minutes()) + " min"
	}
	return formatNumber(ttl.Hours()) + " h"
}

// formatDuration writes a duration that the user set, with nothing rounded: 250 ms, 90 s, 48 h.
func formatDuration(setting scenarios.Duration) string {
	switch d := setting.Std(); {
	case d >= time.Hour && d%time.Hour == 0:
		return formatSignificant(d.Hours(), 12) + " h"
	case d >= time.Minute && d%time.Minute == 0:
		return formatSignificant(d.Minutes(), 12) + " min"
	case d > 0 && d < time.Second:
		return formatSignificant(1000*d.Seconds(), 12) + " ms"
	}
	return formatSignificant(setting.Seconds(), 12) + " s"
}

// formatNumber keeps two significant digits, or all the whole ones.
func formatNumber(v float64) string {
	if math.Abs(v) >= 10 {
		return humanize.Commaf(math.Round(v))
	}
	return formatSignificant(v, 2)
}

func formatSignificant(v float64, digits int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return humanize.Commaf(rounded)
}

// formatPercent never rounds a share up, so that 98.996% cannot pass for an SLO's 99%, nor down to nothing.
func formatPercent(v float64) string {
	if v < 0.01 {
		return formatSignificant(100*v, 2) + "%"
	}
	return formatSignificant(100*floorShare(v), 4) + "%"
}

func floorShare(v float64) float64 {
	steps := 1e3
	if v > 0.99 {
		steps = 1e4
	}
	return math.Floor(v*steps+1e-9) / steps
}

// formatErrorRate is the complement of a goodput as formatPercent writes it, so that the two add up.
func formatErrorRate(goodput float64) string {
	return formatSignificant(100*(1-floorShare(goodput)), 3) + "%"
}

func formatReduction(from, to float64) string {
	if to == 0 {
		return "100%"
	}
	return fmt.Sprintf("%.0f%%", min(100*(1-to/from), 99))
}

// formatChange writes how to differs from from: -71%, +12% or ×3.4.
func formatChange(from, to float64) string {
	switch {
	case from == 0:
		return "up from 0"
	case to >= 2*from:
		return "×" + formatNumber(to/from)
	case to > 0 && to < from/20:
		return "÷" + formatNumber(from/to)
	}
	return fmt.Sprintf("%+.0f%%", 100*(to/from-1))
}

// joinWords joins words as a sentence would: a, b and c.
func joinWords(words []string) string { return english.WordSeries(words, "and") }

// formatCount is a number with its noun: 1 load, 1.5 loads.
func formatCount[N int | int64 | float64](n N, noun string) string {
	if text := formatNumber(float64(n)); text != "1" {
		return text + " " + noun + "s"
	}
	return "1 " + noun
}

// stripControlRunes keeps users' text from moving a terminal's cursor or breaking out of a table's row.
func stripControlRunes(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// longSelectList matches the columns that an ORM spells out.
var longSelectList = regexp.MustCompile(`(?i)^SELECT .{60,}? FROM `)

// abbreviateQuery keeps a fingerprint's tables and conditions in view. The JSON files have it whole.
func abbreviateQuery(fingerprint string) string {
	return longSelectList.ReplaceAllLiteralString(fingerprint, "SELECT … FROM ")
}
