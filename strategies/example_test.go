package strategies_test

import (
	"context"
	"fmt"
	"time"

	"github.com/cachequake/cachequake/strategies"
)

// A custom mitigation is a value appended to the catalogue.
func ExampleMitigation() {
	queryTimeout := strategies.Mitigation{
		Name:  "query-timeout",
		About: "Cancels a slow query.",
		Params: []strategies.Param{
			{Name: "after", Default: "100ms", Kind: strategies.Duration(time.Millisecond, time.Minute), About: "How long to wait."},
		},
		Install: func(_ *strategies.Cache, slots *strategies.Slots, args strategies.Args) {
			after := args.Duration("after")
			slots.Guard = append(slots.Guard, func(next strategies.Loader) strategies.Loader {
				return func(ctx context.Context, miss *strategies.Miss) (strategies.Row, error) {
					ctx, cancel := context.WithTimeout(ctx, after)
					defer cancel()
					return next(ctx, miss)
				}
			})
		},
	}
	catalogue := append(strategies.Builtin(), queryTimeout)
	fmt.Println(catalogue.Parse("query-timeout(after=0.25s) + jitter"))
	// Output: jitter+query-timeout(after=250ms) <nil>
}
