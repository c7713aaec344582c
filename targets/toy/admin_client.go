package toy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cachequake/cachequake/internal/record"
)

// adminClient makes the admin calls to a group of toy instances, and scrapes their metrics.
type adminClient struct {
	addrs  []string
	secret string
	client *http.Client

	// configMu serialises configuration changes with detaching and attaching instances, so that no instance misses one.
	configMu     sync.Mutex
	appliedTunes []tuneRequest
	prefix       string // empty until Rekey

	mu               sync.Mutex
	isDown           []bool
	counters         []counterSet // each instance's latest
	detachedCounters counterSet   // of the processes that were killed
	stats            instanceStats
}

// newAdminClient returns a Remote for the instances at these addresses.
func newAdminClient(addrs []string, secret string) *adminClient {
	return &adminClient{
		addrs:    addrs,
		secret:   secret,
		client:   &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4}},
		isDown:   make([]bool, len(addrs)),
		counters: make([]counterSet, len(addrs)),
	}
}

// Close closes the idle connections.
func (c *adminClient) Close() { c.client.CloseIdleConnections() }

// primeCache fills the cache with every row, as of origin, or with uniformly distributed ages if isSteady.
func (c *adminClient) primeCache(ctx context.Context, origin time.Time, isSteady bool) error {
	_, err := primeCall.sendToOne(ctx, c, primeRequest{Origin: origin, IsSteady: isSteady})
	return err
}

// sendOrigin sends the trial's origin to every instance, which starts its background work.
func (c *adminClient) sendOrigin(ctx context.Context, origin time.Time) error {
	_, err := beginCall.sendToAll(ctx, c, origin)
	return err
}

// Tune changes a mitigation's parameter in every instance, also in those that restart later, and returns its old value.
func (c *adminClient) Tune(ctx context.Context, setting, value string) (string, error) {
	c.configMu.Lock()
	defer c.configMu.Unlock()
	request := tuneRequest{Setting: setting, Value: value}
	oldValue, err := tuneCall.sendToAll(ctx, c, request)
	if errors.Is(err, errNoInstanceUp) {
		oldValue, err = "its initial value", nil
		for _, previous := range c.appliedTunes {
			if previous.Setting == setting {
				oldValue = previous.Value
			}
		}
	}
	if err == nil {
		c.appliedTunes = append(c.appliedTunes, request)
	}
	return oldValue, err
}

// Rekey changes the prefix of the cache's keys in every instance, also in those that restart later.
func (c *adminClient) Rekey(ctx context.Context, prefix string) error {
	c.configMu.Lock()
	defer c.configMu.Unlock()
	c.prefix = prefix
	if _, err := rekeyCall.sendToAll(ctx, c, prefix); !errors.Is(err, errNoInstanceUp) {
		return err
	}
	return nil
}

// Preheat loads these rows into the cache, and returns when they are cached.
func (c *adminClient) Preheat(ctx context.Context, keys []string) error {
	_, err := preheatCall.sendToOne(ctx, c, keys)
	return err
}

// Evict removes these rows from Redis, and returns how many were cached.
func (c *adminClient) Evict(ctx context.Context, keys []string) (int, error) {
	return evictCall.sendToOne(ctx, c, keys)
}

// Expire expires these rows in Redis, and returns how many were cached.
func (c *adminClient) Expire(ctx context.Context, keys []string) (int, error) {
	return expireCall.sendToOne(ctx, c, keys)
}

// detachInstance saves an instance's counters and stats, and excludes it from later calls. Call it before killing the instance.
func (c *adminClient) detachInstance(ctx context.Context, instance int) error {
	c.configMu.Lock()
	defer c.configMu.Unlock()
	if !c.isUp(instance) {
		return nil
	}
	stats, statsErr := statsCall.sendTo(ctx, c, instance, empty{})
	scrapeErr := c.scrapeInstance(ctx, instance)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isDown[instance] = true
	c.detachedCounters.add(c.counters[instance])
	c.counters[instance] = counterSet{}
	c.stats.LockWait = record.Sum(c.stats.LockWait, stats.LockWait)
	c.stats.LoadBursts = append(c.stats.LoadBursts, stats.LoadBursts...)
	if instance == 0 || c.stats.FilterFormula == nil {
		c.stats.FilterFormula = stats.FilterFormula
	}
	return errors.Join(statsErr, scrapeErr)
}

// attachInstance includes a restarted instance in calls again, after replaying every Tune and Rekey.
func (c *adminClient) attachInstance(ctx context.Context, instance int, origin time.Time) error {
	c.client.CloseIdleConnections()
	if err := c.restoreConfig(ctx, instance); err != nil {
		return err
	}
	_, err := beginCall.sendTo(ctx, c, instance, origin)
	return err
}

// restoreConfig marks the instance as up once it has the current configuration.
func (c *adminClient) restoreConfig(ctx context.Context, instance int) error {
	c.configMu.Lock()
	defer c.configMu.Unlock()
	for _, request := range c.appliedTunes {
		if _, err := tuneCall.sendTo(ctx, c, instance, request); err != nil {
			return err
		}
	}
	if c.prefix != "" {
		if _, err := rekeyCall.sendTo(ctx, c, instance, c.prefix); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isDown[instance] = false
	return nil
}

// collectStats detaches every instance and adds their stats to the trial.
func (c *adminClient) collectStats(ctx context.Context, trial *record.Trial, origin time.Time) error {
	for instance := range c.addrs {
		if err := c.detachInstance(ctx, instance); err != nil {
			return err
		}
	}
	trial.LockWait, trial.FilterFormula = c.stats.LockWait, c.stats.FilterFormula
	trial.LoadBursts = mergeBursts(c.stats.LoadBursts, origin)
	return nil
}

func (c *adminClient) isUp(instance int) bool { return slices.Contains(c.listUpInstances(), instance) }

func (c *adminClient) listUpInstances() []int {
	c.mu.Lock()
	defer c.mu.Unlock()
	var upInstances []int
	for instance, isDown := range c.isDown {
		if !isDown {
			upInstances = append(upInstances, instance)
		}
	}
	return upInstances
}

var errNoInstanceUp = errors.New("no instance is up")

// sendToOne fails over to the next instance if a fault kills the first during the call.
func (call adminCall[Input, Output]) sendToOne(ctx context.Context, c *adminClient, input Input) (output Output, err error) {
	for upInstances := c.listUpInstances(); len(upInstances) > 0; upInstances = c.listUpInstances() {
		if output, err = call.sendTo(ctx, c, upInstances[0], input); err == nil || c.isUp(upInstances[0]) {
			return output, err
		}
	}
	return output, errNoInstanceUp
}

// sendToAll returns the first instance's response.
func (call adminCall[Input, Output]) sendToAll(ctx context.Context, c *adminClient, input Input) (output Output, err error) {
	upInstances := c.listUpInstances()
	if len(upInstances) == 0 {
		return output, errNoInstanceUp
	}
	outputs := make([]Output, len(upInstances))
	var group errgroup.Group
	for i, instance := range upInstances {
		group.Go(func() (err error) {
			outputs[i], err = call.sendTo(ctx, c, instance, input)
			return err
		})
	}
	err = group.Wait()
	return outputs[0], err
}

func (call adminCall[Input, Output]) sendTo(ctx context.Context, c *adminClient, instance int, input Input) (output Output, err error) {
	body, err := json.Marshal(input)
	if err != nil {
		return output, err
	}
	responseBody, err := c.sendRequest(ctx, http.MethodPost, instance, adminPath+string(call), body)
	if err != nil {
		return output, fmt.Errorf("%s: %w", call, err)
	}
	err = json.Unmarshal(responseBody, &output)
	return output, err
}

func (c *adminClient) sendRequest(ctx context.Context, method string, instance int, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.addrs[instance]+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.secret)
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(string(bytes.TrimSpace(responseBody)))
	}
	return responseBody, err
}
