// Package backend declares the interfaces of a cache and of a database. Its sub-packages hold the
// server-specific code. Destructive operations are in separate interfaces, which only a server
// that cachequake started implements.
package backend

import (
	"context"
	"fmt"
	"time"

	"github.com/cachequake/cachequake/internal/wait"
)

const (
	// Loopback is the only address on which a server can be reached.
	Loopback = "127.0.0.1"
	// WaitTimeout bounds every wait for a server. It can be long, because an exit is detected immediately.
	WaitTimeout = 90 * time.Second
	// CallTimeout bounds one call to a server that should be responding.
	CallTimeout = 2 * time.Second
)

// Server is one server into which faults can be injected.
type Server interface {
	// Addr is a loopback host:port, the same for the whole run.
	Addr() string
	// Kill sends SIGKILL, and returns when the server has exited.
	Kill(ctx context.Context) error
	// Restart kills the server if it is running, starts it, and returns when it is ready. Redis restarts
	// empty: in a Cluster with its slots, under Sentinel as a replica if another node was promoted.
	// MySQL keeps its data.
	Restart(ctx context.Context) error
	// Freeze suspends the server, and leaves its connections open.
	Freeze(ctx context.Context) error
	// Thaw resumes a frozen server.
	Thaw(ctx context.Context) error
}

// ManagedServer adds the methods that the deploying backend needs.
type ManagedServer interface {
	Server
	Port() int
	// IsRunning reports whether the server is neither down nor frozen.
	IsRunning() bool
	// EnsureRunning thaws or starts the server if necessary.
	EnsureRunning(ctx context.Context) error
	// ChangeCount is the number of kills, freezes and thaws so far.
	ChangeCount() int
	// DeprioritiseThread makes the threads with this name yield to all other work, if the server is a child process on Linux.
	DeprioritiseThread(name string)
}

// WaitUntil retries check until it succeeds, for at most WaitTimeout. Its error includes check's last error.
func WaitUntil(ctx context.Context, condition string, check func(context.Context) error) error {
	const pollInterval = 10 * time.Millisecond
	retryCtx, cancel := context.WithTimeout(ctx, WaitTimeout)
	defer cancel()
	switch err := wait.Retry(retryCtx, pollInterval, func() error { return check(ctx) }); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("waiting for %s (%s): %w", condition, err.Error(), context.Cause(ctx))
	default:
		return fmt.Errorf("waited %s for %s: %w", WaitTimeout, condition, err)
	}
}
