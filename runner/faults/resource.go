package faults

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cachequake/cachequake/scenarios"
)

// resource is a server, a link or an instance. Its State is a function of all its active
// faults, so that reverting one fault never undoes another.
type resource[State any] struct {
	// derive receives the active faults in time order.
	derive func(active []scenarios.Fault) State
	// transition changes the real resource. It is never called concurrently.
	transition func(ctx context.Context, from, to State) error

	mu     sync.Mutex
	active map[int]scenarios.Fault // by indexedFault.index
}

// stateChange is a resource's state before and after a fault was added.
type stateChange[State any] struct {
	from, to State
	// startedAt is after any wait for an earlier transition, such as a restart.
	startedAt time.Time
	revert    func(context.Context) error
}

func (r *resource[State]) addFault(ctx context.Context, fault indexedFault) (stateChange[State], error) {
	change, err := r.updateFaults(ctx, func() { r.active[fault.index] = fault.Fault })
	change.revert = func(ctx context.Context) error {
		_, err := r.updateFaults(ctx, func() { delete(r.active, fault.index) })
		return err
	}
	return change, err
}

func (r *resource[State]) updateFaults(ctx context.Context, modify func()) (stateChange[State], error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return stateChange[State]{}, context.Cause(ctx)
	}
	result := stateChange[State]{from: r.deriveState(), startedAt: time.Now()}
	modify()
	result.to = r.deriveState()
	return result, r.transition(ctx, result.from, result.to)
}

func (r *resource[State]) deriveState() State {
	var active []scenarios.Fault
	for _, index := range slices.Sorted(maps.Keys(r.active)) {
		active = append(active, r.active[index])
	}
	return r.derive(active)
}

// registry holds one resource for each key. The zero value is ready to use.
type registry[Key comparable, State any] struct {
	mu        sync.Mutex
	resources map[Key]*resource[State]
}

// getOrCreate uses derive and transition only if key is new.
func (r *registry[Key, State]) getOrCreate(
	key Key, derive func([]scenarios.Fault) State, transition func(ctx context.Context, from, to State) error,
) *resource[State] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resources == nil {
		r.resources = map[Key]*resource[State]{}
	}
	if r.resources[key] == nil {
		r.resources[key] = &resource[State]{derive: derive, transition: transition, active: map[int]scenarios.Fault{}}
	}
	return r.resources[key]
}
