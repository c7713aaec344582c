package provision

import (
	"context"
	"os"
	"strings"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
)

const providerName = "cachequake"

// selectedRuntime replaces testcontainers' own discovery, which prefers tc.host to
// DOCKER_HOST, and panics if one of its several /info calls fails.
type selectedRuntime struct{ host string }

// Initialize implements testcontainers.RuntimeProvider.
func (r selectedRuntime) Initialize(context.Context) (testcontainers.RuntimeConfig, error) {
	// Only the reaper, which is disabled, uses DockerSocketPath. Left empty, it would be discovered.
	config := testcontainers.RuntimeConfig{DockerHost: r.host, DockerSocketPath: "/dev/null"}
	if strings.Contains(r.host, "podman.sock") {
		config.DefaultBridgeNetwork = testcontainers.Podman
	}
	if os.Getenv(client.EnvOverrideCertPath) != "" { // with DockerHost set, the TLS variables would be ignored
		config.DockerHost = ""
	}
	return config, nil
}

// newProvider returns a testcontainers provider that makes every call through this engine's client.
func (e *engine) newProvider(ctx context.Context) (*testcontainers.DockerProvider, error) {
	tclog.SetDefault(tclog.NewNoopLogger())
	// Registration is process-wide, and fails only if an earlier stack has done it.
	_ = testcontainers.RegisterProvider(providerName, func() testcontainers.RuntimeProvider { return selectedRuntime{e.DaemonHost()} })
	loadTestcontainersConfig()
	provider, err := callEngine(ctx, e, func(context.Context) (*testcontainers.DockerProvider, error) {
		return testcontainers.NewDockerProvider()
	})
	if err != nil {
		return nil, err
	}
	provider.Close()
	provider.SetClient(e.Client)
	return provider, nil
}

// loadTestcontainersConfig sets variables that are read once, and restores them so that no service inherits them.
// The reaper would listen on every interface and need an extra image; the supervisor's watchdog does its job.
func loadTestcontainersConfig() {
	for name, value := range map[string]string{"TESTCONTAINERS_PROVIDER": providerName, "TESTCONTAINERS_RYUK_DISABLED": "true"} {
		if previous, isSet := os.LookupEnv(name); isSet {
			defer os.Setenv(name, previous)
		} else {
			defer os.Unsetenv(name)
		}
		os.Setenv(name, value)
	}
	testcontainers.ReadConfig()
}
