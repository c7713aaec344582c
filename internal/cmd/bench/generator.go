package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/internal/proc"
	"github.com/cachequake/cachequake/internal/record"
	"github.com/cachequake/cachequake/runner/checker"
	"github.com/cachequake/cachequake/runner/load"
	"github.com/cachequake/cachequake/runner/schedule"
	"github.com/cachequake/cachequake/scenarios"
	"github.com/cachequake/cachequake/targets"
	"github.com/cachequake/cachequake/targets/toy"
)

// newSingleRowData is a data set that nginx can serve correctly, so that the measurement includes response checks.
func newSingleRowData() scenarios.Data {
	return scenarios.Data{Rows: 1, ValueBytes: scenarios.SizeRange{Min: valueBytes, Max: valueBytes}}
}

// benchGenerators runs each generator on one core, against nginx on another.
func benchGenerators(ctx context.Context, supervisor *proc.Supervisor, executable string, rounds int) error {
	if !isInstalled("nginx") || !isInstalled("taskset") {
		return nil
	}
	addr, err := startNginx(ctx, supervisor)
	if err != nil {
		return err
	}
	runPinned := func(script string) func() (float64, error) {
		return func() (float64, error) {
			output, err := exec.CommandContext(ctx, "taskset", "-c", "0", "sh", "-c", script, executable, addr).CombinedOutput()
			rate := regexp.MustCompile(`(?:Requests/sec:\s*|"throughput":)([\d.]+)`).FindSubmatch(output)
			if err != nil || rate == nil {
				return 0, fmt.Errorf("no request rate in the output (%w):\n%s", err, output)
			}
			return strconv.ParseFloat(string(rate[1]), 64)
		}
	}
	implementations := []implementation{
		{"vegeta library", runPinned(`"$0" baseline-generator $1`)},
		{"cachequake, with response checks", runPinned(`"$0" cachequake-generator $1`)},
	}
	if isInstalled("wrk") {
		implementations = append(implementations, implementation{"wrk", runPinned(fmt.Sprintf("wrk -t1 -c%d -d%s http://$1/", connectionCount, measurementDuration))})
	}
	if isInstalled("vegeta") {
		attack := fmt.Sprintf("echo GET http://$1/ | vegeta attack -rate 0 -max-workers %d -duration %s | vegeta report -type json", connectionCount, measurementDuration)
		implementations = append(implementations, implementation{"vegeta command", runPinned(attack)})
	}
	return compareRates("Generator on one core", rounds, implementations)
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s is not on PATH, so the benchmarks that need it are skipped\n", program)
	}
	return err == nil
}

func startNginx(ctx context.Context, supervisor *proc.Supervisor) (addr string, err error) {
	if addr, err = reserveAddress(); err != nil {
		return "", err
	}
	rows, file := dataset.New(newSingleRowData()), filepath.Join(supervisor.Dir(), "nginx.conf")
	config := fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events { worker_connections 1024; }
http {
  access_log off; keepalive_requests 100000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen %s; add_header X-Version 1; return 200 "%s"; }
}`, addr, rows.AppendValue(nil, rows.ID(dataset.Key{}), dataset.FirstVersion))
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		return "", err
	}
	nginx, err := supervisor.Start(proc.Spec{Name: "nginx", Command: []string{"taskset", "-c", "1", "nginx", "-e", "stderr", "-p", supervisor.Dir(), "-c", file}})
	if err != nil {
		return "", err
	}
	if err := targets.AwaitReady(ctx, targets.PathProbe("/"), addr, 10*time.Second); err != nil {
		return "", fmt.Errorf("nginx: %w\n%s", err, nginx.Log())
	}
	return addr, nil
}

// closedLoop is a schedule in which a request is due whenever one of the connections is free.
type closedLoop struct {
	origin   time.Time
	inFlight chan struct{}
}

func (c closedLoop) Next() (schedule.Request, bool) {
	c.inFlight <- struct{}{}
	due := time.Since(c.origin)
	return schedule.Request{Due: due, Op: scenarios.Read}, due < measurementDuration
}

// runCachequakeGenerator returns the responses per second, and fails unless all are fresh.
func runCachequakeGenerator(ctx context.Context, addr string) (float64, error) {
	defer load.RelaxGC()()
	scenario := &scenarios.Scenario{
		Duration: scenarios.Duration(measurementDuration),
		Data:     newSingleRowData(),
		Service:  scenarios.Service{Timeout: scenarios.Duration(time.Second)},
		Traffic:  []scenarios.Stream{{Op: scenarios.Read}},
	}
	loop := closedLoop{origin: time.Now(), inFlight: make(chan struct{}, connectionCount)}
	generator := load.New(load.Config{
		Scenario: scenario, Schedule: loop, Balancer: load.NewBalancer([]string{addr}, toy.HeaderBytes),
		Protocol: toy.Protocol{}, Checker: checker.New(dataset.New(scenario.Data)),
		OnResult: func(*load.Result) { <-loop.inFlight },
	})
	generator.Run(ctx, loop.origin)
	totals := generator.Totals()
	if totals.Outcomes[record.Fresh] != totals.UserCount {
		return 0, fmt.Errorf("expected only fresh responses; got outcome counts %v", totals.Outcomes)
	}
	return float64(totals.UserCount) / time.Since(loop.origin).Seconds(), nil
}
