package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/scenarios"
)

// notes say how the runs differ apart from their results.
func (c *Comparison) notes() (notes []string) {
	for _, s := range c.OnlyNew {
		notes = append(notes, s.Name+" is only in the new run.")
	}
	for _, s := range c.OnlyOld {
		notes = append(notes, s.Name+" is only in the old run.")
	}
	before, after := c.old.Run, c.new.Run
	settings := func(run *record.Run) json.RawMessage {
		s := run.Scenario
		s.About, s.Strategies, s.Expect = "", nil, nil
		text, _ := json.Marshal(s) // it was read from JSON, or is about to be saved as such
		return text
	}
	if paths := listDifferingPaths("", settings(before), settings(after)); len(paths) > 0 {
		notes = append(notes, "The scenarios differ in "+joinWords(paths)+".")
	}
	if before.Machine != after.Machine {
		notes = append(notes, fmt.Sprintf("The machines differ: %s, then %s.", c.old.machine(), c.new.machine()))
	}
	if before.Stack != after.Stack {
		notes = append(notes, fmt.Sprintf("The servers differ: %s, then %s.", c.old.servers(), c.new.servers()))
	}
	return notes
}

func formatSetting(value json.RawMessage) string {
	var d scenarios.Duration
	if json.Unmarshal(value, &d) == nil {
		return formatDuration(d)
	}
	return string(bytes.Trim(value, `"`))
}

// listDifferingPaths names the settings in which two JSON values differ, with the values where they are short.
func listDifferingPaths(path string, before, after json.RawMessage) []string {
	if bytes.Equal(before, after) {
		return nil
	}
	var old, current map[string]json.RawMessage
	if json.Unmarshal(before, &old) != nil || json.Unmarshal(after, &current) != nil {
		if len(before) > 0 && len(after) > 0 && len(before)+len(after) < 60 {
			path += fmt.Sprintf(" (%s, then %s)", formatSetting(before), formatSetting(after))
		}
		return []string{path}
	}
	fields := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(current))
	slices.Sort(fields)
	var paths []string
	for _, field := range slices.Compact(fields) {
		paths = append(paths, listDifferingPaths(strings.TrimPrefix(path+"."+field, "."), old[field], current[field])...)
	}
	return paths
}
