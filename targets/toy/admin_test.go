package toy

import (
	"testing"
	"time"
)

func newTestClient(t *testing.T, instances ...*testInstance) *adminClient {
	t.Helper()
	var addrs []string
	for _, instance := range instances {
		addrs = append(addrs, instance.addr)
	}
	client := newAdminClient(addrs, testSecret)
	t.Cleanup(client.Close)
	return client
}

func TestTuneChangesEveryInstance(t *testing.T) {
	first, second := startInstance(t, "degrade(switch=off)"), startInstance(t, "degrade(switch=off)")
	client := newTestClient(t, first, second)
	if oldValue, err := client.Tune(t.Context(), "degrade.switch", "on"); err != nil || oldValue != "off" {
		t.Fatalf("got old value %q (%v), want off", oldValue, err)
	}
	assertHead(t, first.readKey(presentKey), responseHead{200, "0", "degraded"})
	assertHead(t, second.readKey(presentKey), responseHead{200, "0", "degraded"})
}

func TestInvalidTuneFailsAndIsNotReplayed(t *testing.T) {
	client := newTestClient(t, startInstance(t, "degrade"))
	if _, err := client.Tune(t.Context(), "degrade.switch", "invalid"); err == nil {
		t.Error("Tune accepted an invalid value")
	}
	requireNoError(t, client.detachInstance(t.Context(), 0))
	requireNoError(t, client.attachInstance(t.Context(), 0, time.Now()))
}

func TestRekeyMakesCachedRowsUnreachable(t *testing.T) {
	instances := []*testInstance{startInstance(t, "none"), startInstance(t, "none")}
	for _, instance := range instances {
		instance.readKey(presentKey)
	}
	requireNoError(t, newTestClient(t, instances...).Rekey(t.Context(), "v2:"))
	for _, instance := range instances {
		assertHead(t, instance.readKey(presentKey), responseHead{200, "3", ""})
		assertHead(t, instance.readKey(presentKey), responseHead{200, "3", "hit"})
	}
}

func TestAttachReplaysTuneAndRekey(t *testing.T) {
	instance := startInstance(t, "degrade(switch=off)")
	client := newTestClient(t, instance)
	requireNoError(t, client.detachInstance(t.Context(), 0))
	_, err := client.Tune(t.Context(), "degrade.switch", "auto")
	requireNoError(t, err)
	if oldValue, err := client.Tune(t.Context(), "degrade.switch", "on"); err != nil || oldValue != "auto" {
		t.Errorf("got old value %q (%v) with no instance up, want auto", oldValue, err)
	}
	requireNoError(t, client.Rekey(t.Context(), "v2:"))
	assertHead(t, instance.readKey(presentKey), responseHead{200, "3", ""})

	requireNoError(t, client.attachInstance(t.Context(), 0, time.Now()))
	// The read misses because of the new prefix, and is degraded because of the last Tune.
	assertHead(t, instance.readKey(presentKey), responseHead{200, "0", "degraded"})
}

func TestOnlyAdminCallsRequireSecret(t *testing.T) {
	instance := startInstance(t, "none")
	for _, test := range []struct {
		method, path, authorization string
		wantCode                    int
	}{
		{"GET", "/healthz", "", 200},
		{"GET", "/metrics", "", 200},
		{"POST", "/admin/rekey", "", 401},
		{"POST", "/admin/rekey", "Bearer other", 401},
		{"POST", "/admin/rekey", "Bearer " + testSecret, 400}, // authenticated, but the body is empty
	} {
		if got := instance.send(test.method, test.path, "Authorization", test.authorization).StatusCode(); got != test.wantCode {
			t.Errorf("%s %s with %q: got status %d, want %d", test.method, test.path, test.authorization, got, test.wantCode)
		}
	}
}
