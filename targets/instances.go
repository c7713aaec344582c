package targets

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cachequake/cachequake/internal/proc"
)

// Launch describes how to start a service's instances.
type Launch struct {
	Dir       string
	Instances int
	// Program returns an instance's command, and its environment variables other than PORT. It is called again at each restart.
	Program      func(instance, port int) (command, env []string)
	Ready        Probe
	ReadyTimeout time.Duration
}

// InstanceGroup is a service's running instances, each a process group on its own loopback port.
type InstanceGroup struct {
	supervisor *proc.Supervisor
	spec       Launch
	ports      []*proc.Port
	exits      chan error

	mu        sync.Mutex
	processes []*proc.Process
	isClosed  bool
}

// Start launches every instance and waits until all are ready.
func Start(ctx context.Context, supervisor *proc.Supervisor, spec Launch) (*InstanceGroup, error) {
	g := &InstanceGroup{supervisor: supervisor, spec: spec, exits: make(chan error, 1), processes: make([]*proc.Process, spec.Instances)}
	for range spec.Instances {
		port, err := proc.ReservePort(0)
		if err != nil {
			g.Close()
			return nil, err
		}
		g.ports = append(g.ports, port)
	}
	group, ctx := errgroup.WithContext(ctx)
	for instance := range spec.Instances {
		group.Go(func() error { return g.Restart(ctx, instance) })
	}
	if err := group.Wait(); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Addrs are the instances' addresses, which do not change across restarts.
func (g *InstanceGroup) Addrs() []string {
	addrs := make([]string, len(g.ports))
	for i, port := range g.ports {
		addrs[i] = net.JoinHostPort("127.0.0.1", strconv.Itoa(port.Number))
	}
	return addrs
}

// Exited delivers the failure of an instance that exited without a call to Kill.
func (g *InstanceGroup) Exited() <-chan error { return g.exits }

// Kill sends SIGKILL to an instance and waits for it to exit.
func (g *InstanceGroup) Kill(instance int) {
	g.mu.Lock()
	process := g.processes[instance]
	g.mu.Unlock()
	if process != nil {
		process.Kill()
	}
}

// Restart starts an instance that is not running, and waits until it is ready.
func (g *InstanceGroup) Restart(ctx context.Context, instance int) error {
	name, port := fmt.Sprintf("instance %d of the service", instance+1), g.ports[instance].Number
	command, env := g.spec.Program(instance, port)
	process, err := g.startProcess(instance, proc.Spec{
		Name:    name,
		Command: command,
		Dir:     g.spec.Dir,
		Env:     append(env, "PORT="+strconv.Itoa(port)),
	})
	if err != nil {
		return err
	}

	readyCtx, cancelReady := context.WithCancel(ctx)
	defer cancelReady()
	go func() {
		<-process.Done()
		cancelReady()
		if !process.Killed() {
			select {
			case g.exits <- process.Failure():
			default:
			}
		}
	}()
	err = AwaitReady(readyCtx, g.spec.Ready, g.Addrs()[instance], g.spec.ReadyTimeout)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case readyCtx.Err() != nil:
		return process.Failure()
	default:
		process.Kill()
		return process.AppendLog(fmt.Errorf("%s: %w", name, err))
	}
}

// startProcess fails after Close, which a restart that has timed out can race with.
func (g *InstanceGroup) startProcess(instance int, processSpec proc.Spec) (*proc.Process, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isClosed {
		return nil, fmt.Errorf("start %s: the service has been shut down", processSpec.Name)
	}
	process, err := g.supervisor.Start(processSpec)
	if err == nil {
		g.processes[instance] = process
	}
	return process, err
}

// Close kills every instance.
func (g *InstanceGroup) Close() {
	g.mu.Lock()
	g.isClosed = true
	g.mu.Unlock()
	for instance, port := range g.ports {
		g.Kill(instance)
		port.Release()
	}
}

// AppendLog appends the last lines of the first instance's log to err.
func (g *InstanceGroup) AppendLog(err error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.processes[0].AppendLog(err)
}
