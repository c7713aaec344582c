package provision

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/deadline"
)

// process is one execution of a server, from start to exit.
type process interface {
	kill(ctx context.Context) error
	freeze(ctx context.Context) error
	thaw(ctx context.Context) error
	Done() <-chan struct{}
	Failure() error
	Succeeded() bool
	Log() string
}

// waitForSuccess waits for a short-lived process, such as the one that creates a data directory, to exit with status 0.
func waitForSuccess(ctx context.Context, p process) error {
	ctx, cancel := context.WithTimeoutCause(ctx, backend.WaitTimeout, fmt.Errorf("the process did not exit within %s", backend.WaitTimeout))
	defer cancel()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-p.Done():
	}
	if !p.Succeeded() {
		return p.Failure()
	}
	return nil
}

// server implements backend.ManagedServer.
type server struct {
	name      string
	port      int
	component Component
	// launch starts a process, and ping succeeds once it is ready.
	launch func(context.Context) (process, error)
	ping   func(ctx context.Context, addr string) error
	exited chan<- error

	mu         sync.Mutex
	process    process // nil while the server is down
	frozen     bool
	isDetached bool
	// changeCount counts the kills, freezes and thaws.
	changeCount int
}

func (s *server) Addr() string { return net.JoinHostPort(backend.Loopback, strconv.Itoa(s.port)) }

func (s *server) Port() int { return s.port }

func (s *server) ChangeCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changeCount
}

func (s *server) Kill(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kill(ctx)
}

func (s *server) kill(ctx context.Context) error {
	if s.process == nil {
		return nil
	}
	if err := s.process.kill(ctx); err != nil {
		return fmt.Errorf("kill %s: %w", s.name, err)
	}
	s.process, s.frozen = nil, false
	s.changeCount++
	return nil
}

func (s *server) Restart(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isDetached {
		return fmt.Errorf("start %s: the stack is closed", s.name)
	}
	if err := s.kill(ctx); err != nil {
		return err
	}
	p, err := s.launch(ctx)
	if err != nil {
		return err
	}
	if err := s.waitUntilReady(ctx, p); err != nil {
		ctx, cancel := deadline.WithGrace(ctx, func() time.Duration { return time.Second })
		defer cancel()
		return errors.Join(err, p.kill(ctx))
	}
	s.process = p
	go s.reportUnexpectedExit(p)
	return nil
}

func (s *server) waitUntilReady(ctx context.Context, p process) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-p.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	err := backend.WaitUntil(ctx, s.name+" to respond", func(ctx context.Context) error { return s.ping(ctx, s.Addr()) })
	if failure := p.Failure(); failure != nil {
		return failure
	}
	return err
}

// reportUnexpectedExit waits for p to exit, and reports it unless p was killed, replaced or detached.
func (s *server) reportUnexpectedExit(p process) {
	<-p.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process != p {
		return
	}
	s.process, s.frozen = nil, false
	select {
	case s.exited <- p.Failure():
	default: // An earlier exit is still unread, and is more likely the root cause.
	}
}

func (s *server) Freeze(ctx context.Context) error { return s.setFrozen(ctx, true, process.freeze) }

func (s *server) Thaw(ctx context.Context) error { return s.setFrozen(ctx, false, process.thaw) }

func (s *server) setFrozen(ctx context.Context, frozen bool, apply func(process, context.Context) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.frozen == frozen {
		return nil
	}
	if s.process == nil {
		return fmt.Errorf("%s is not running", s.name)
	}
	if err := apply(s.process, ctx); err != nil {
		return err
	}
	s.frozen = frozen
	s.changeCount++
	return nil
}

func (s *server) DeprioritiseThread(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if child, isChild := s.process.(childProcess); isChild {
		child.DeprioritiseThread(name)
	}
}

func (s *server) IsRunning() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process != nil && !s.frozen
}

func (s *server) EnsureRunning(ctx context.Context) error {
	if err := s.Thaw(ctx); err != nil || s.IsRunning() {
		return err
	}
	return s.Restart(ctx)
}

// detach releases the process, so that its removal by the launcher is not reported as an unexpected exit.
func (s *server) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.process, s.frozen, s.isDetached = nil, false, true
}
