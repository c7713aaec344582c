package faults

import (
	"testing"

	"github.com/cachequake/cachequake/scenarios"
)

func TestEveryFaultKindHasAnInjector(t *testing.T) {
	table := newInjectorTable()
	for _, info := range scenarios.Faults() {
		if table[info.Kind] == nil {
			t.Errorf("%s has no injector", info.Kind)
		}
	}
	if got, want := len(table), len(scenarios.Faults()); got != want {
		t.Errorf("got %d injectors, want %d", got, want)
	}
}
