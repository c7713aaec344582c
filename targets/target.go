// Package targets declares what the runner needs of the service under test, and launches its processes.
// Packages toy and external implement Target.
package targets

import (
	"context"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/internal/dbproxy"
	"github.com/cachequake/cachequake/internal/proc"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/internal/trace"
	"github.com/cachequake/cachequake/scenarios"
)

// Target is a kind of service. One value serves the trials of one set of servers, one at a time.
// If it is an io.Closer, it is closed before those servers stop.
type Target interface {
	// Check returns the errors that validating the scenario file cannot detect. It starts nothing. traces is nil unless the scenario replays any.
	Check(scenario *scenarios.Scenario, traces Traces) error
	Traits(scenario *scenarios.Scenario) Traits
	// SetUp is called once the servers are running. It may set the scenario's row count.
	SetUp(ctx context.Context, scenario *scenarios.Scenario, resources Resources) error
	// Reset puts the database into the scenario's initial state. writtenKeys are the keys that the previous trial's requests wrote.
	Reset(ctx context.Context, scenario *scenarios.Scenario, writtenKeys []dataset.Key) error
	// KeyFormatter is valid until the next Reset.
	KeyFormatter(scenario *scenarios.Scenario) dataset.KeyFormatter
	// Start returns once the service is ready. ctx lasts for the whole trial.
	Start(ctx context.Context, trial Trial) (Service, error)
	// MarkInconclusive adds the reasons that are particular to this kind of service.
	MarkInconclusive(evidence Evidence)
}

// Traits are the properties of a target on which the runner depends.
type Traits struct {
	// FixedServers is nil unless the service outlives the trials, and so needs the same ports and password throughout.
	FixedServers *scenarios.Servers
	// StartTimeout extends the time that a fault has to restart an instance.
	StartTimeout scenarios.Duration
	// OrdersWrites is true if the highest version of a row wins, however concurrent writes are reordered.
	OrdersWrites bool
	// IsDescendant is true if this process starts the service, so that its CPU time is not another program's. See also ProcessMarker.
	IsDescendant bool
	// ReportsDemand is true if record.DBDemand includes the loads that wait for the service's connection pool.
	ReportsDemand bool
}

// Traces are the keys of the traces that a scenario replays.
type Traces interface {
	RowCount() int
	HasWrites() bool
	KeyText(key dataset.Key) (text string, isTraced bool)
	// ListAbsentKeys returns the keys that were not found, by dataset.Key.Index.
	ListAbsentKeys() map[int64]string
	// Profile returns nil unless the stream replays a trace.
	Profile(stream int) *trace.Profile
	// ListWholeRequests takes a stream with replay: requests.
	ListWholeRequests(stream int) []trace.WholeRequest
}

// Resources last for all of a target's trials.
type Resources struct {
	Supervisor *proc.Supervisor
	Cache      backend.ManagedCache
	Database   backend.ManagedDatabase
	// Traces is nil unless the scenario replays any.
	Traces Traces
	// Log reports the progress of a slow step. It may be nil.
	Log func(string)
}

// Trial is what a service is started for.
type Trial struct {
	Scenario *scenarios.Scenario
	Strategy string
	Seed     int64
	// DBProxy and CacheEndpoint are where the service must connect.
	DBProxy       *dbproxy.Proxy
	CacheEndpoint backend.CacheEndpoint
	// SkipWarmUp makes Start send no read.
	SkipWarmUp bool
	// NewSender opens the kind of connections that the trial's load will use.
	NewSender func(Endpoints) Sender
}

// Endpoints are the instances that serve requests.
type Endpoints struct {
	Addrs []string
	IsTLS bool
	// HasUnixSockets means that each instance also listens at FormatUnixAddr of its address.
	HasUnixSockets bool
	// HeaderBytes is the read buffer of each request in flight.
	HeaderBytes int
}

// FormatUnixAddr returns a name in Linux's abstract socket namespace. Like a loopback port, it has no file and ends with its process.
func FormatUnixAddr(tcpAddr string) string { return "@cachequake/" + tcpAddr }

// Sender sends a request to the instance that selector selects.
type Sender interface {
	Do(selector uint64, request *fasthttp.Request, response *fasthttp.Response, deadline time.Time) error
	Close()
}

// Service is a target that is running for one trial. It may also implement any of the optional interfaces in capabilities.go.
type Service interface {
	KeyRemover
	// Warm puts the cache into the scenario's starting state as of origin, which is in the near future.
	Warm(ctx context.Context, origin time.Time) error
	Protocol() Protocol
	Endpoints() Endpoints
	// ReadCounters returns the demand on the database, and any other counters that the service exposes.
	ReadCounters(ctx context.Context) (map[record.Signal]int64, error)
	// Annotate adds the service's measurements to a finished trial. baseline is the counters at 0s.
	Annotate(ctx context.Context, trial *record.Trial, baseline map[record.Signal]int64) error
	// Exited delivers the failure of an instance that exited unexpectedly.
	Exited() <-chan error
	Close()
}

// KeyRemover removes rows from the cache, and returns how many of them were cached.
type KeyRemover interface {
	Evict(ctx context.Context, keys []string) (int, error)
	Expire(ctx context.Context, keys []string) (int, error)
}

// ForwardExit calls onExit with the first error from exits, unless ctx ends first.
func ForwardExit(ctx context.Context, exits <-chan error, onExit func(error)) {
	select {
	case err := <-exits:
		onExit(err)
	case <-ctx.Done():
	}
}
