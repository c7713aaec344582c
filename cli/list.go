package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/cachequake/cachequake/internal/analysis"
	"github.com/cachequake/cachequake/scenarios"
)

type listCommand struct {
	What string `arg:"" optional:"" enum:"all,scenarios,mitigations,faults,metrics" default:"all" help:"One of: ${enum}."`
}

func (c *listCommand) Run(a *app) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	beginSection := func(name string) bool {
		if c.What == "all" {
			fmt.Fprintf(table, "\n%s\n", strings.ToUpper(name))
		}
		return c.What == "all" || c.What == name
	}
	if beginSection("scenarios") {
		for _, scenario := range scenarios.Builtin() {
			fmt.Fprintf(table, "%s\t%s\n", scenario.Name, scenario.About)
		}
	}
	if beginSection("mitigations") {
		for _, mitigation := range a.catalogue {
			fmt.Fprintf(table, "%s\t%s\n", mitigation.Name, mitigation.About)
			for _, param := range mitigation.Params {
				fmt.Fprintf(table, "    %s=%s\t    %s\n", param.Name, param.Default, param.About)
			}
		}
	}
	if beginSection("faults") {
		for _, fault := range scenarios.Faults() {
			fields := ""
			if len(fault.Fields) > 0 {
				fields = " Takes " + english.WordSeries(fault.Fields, "and") + "."
			}
			fmt.Fprintf(table, "%s\t%s%s\n", fault.Kind, fault.About, fields)
		}
	}
	if beginSection("metrics") {
		for _, metric := range analysis.Metrics() {
			fmt.Fprintf(table, "%s\t%s\n", metric.Name, metric.About)
		}
	}
	return table.Flush()
}
