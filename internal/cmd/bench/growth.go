package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/cachequake/cachequake/internal/cmd/driver"
	"github.com/cachequake/cachequake/internal/wait"
)

// benchGrowth prints the time and peak memory of whole runs, as each input grows tenfold.
func benchGrowth(ctx context.Context) error {
	cli, err := driver.New()
	if err != nil {
		return err
	}
	defer cli.Close()
	const baseDuration = 6 * time.Second
	fmt.Println("| Run | Time | Peak memory |\n|---|--:|--:|")
	for _, size := range []struct{ name, scenario string }{
		{"2 strategies, 100,000 rows, 6 s at 4,000 requests per second", formatUniformScenario(2, 100_000, baseDuration)},
		{"Ten times the rows and keys", formatUniformScenario(2, 1_000_000, baseDuration)},
		{"Ten times the duration", formatUniformScenario(2, 100_000, 10*baseDuration)},
		{"Ten times the strategies", formatUniformScenario(20, 100_000, baseDuration)},
		{"Cache hits at 20,000 requests per second for 1 minute", formatAllHitsScenario(time.Minute, 20_000)},
		{"The same for 10 minutes", formatAllHitsScenario(10*time.Minute, 20_000)},
	} {
		peak := make(chan uint64, 1)
		cli.OnStart = func(pid int) { go func() { peak <- watchPeakMemory(ctx, pid) }() }
		result, err := cli.Run(ctx, size.scenario)
		if err != nil {
			return fmt.Errorf("%s: %w", size.name, err)
		}
		bytes := <-peak
		if bytes == 0 {
			return errors.New("measuring memory needs Linux's /proc")
		}
		for _, trial := range result.Run.Trials {
			if len(trial.InconclusiveMessages) > 0 {
				size.name += " (inconclusive)"
				break
			}
		}
		fmt.Printf("| %s | %.0f s | %d MB |\n", size.name, result.Elapsed.Seconds(), bytes/1e6)
	}
	return nil
}

func formatUniformScenario(strategyCount, rows int, duration time.Duration) string {
	var list []string
	for i := range strategyCount {
		list = append(list, fmt.Sprintf(`"jitter(spread=0.%02d)"`, i+1))
	}
	return fmt.Sprintf(`{duration: %s, data: {rows: %d}, cache: {ttl: 1h}, traffic: [{rate: 4000, keys: {dist: uniform}}], strategies: [%s]}`,
		duration, rows, strings.Join(list, ", "))
}

// watchPeakMemory polls a process's VmHWM until it exits. The maxrss of wait4 includes children, so it would be MySQL's.
func watchPeakMemory(ctx context.Context, pid int) (peakBytes uint64) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	// Poll fails only if ctx is cancelled, which also fails the run.
	_ = wait.Poll(ctx, 20*time.Millisecond, func() (bool, error) {
		status, statusErr := process.NewStatus()
		peakBytes = max(peakBytes, status.VmHWM)
		return statusErr != nil, nil
	})
	return peakBytes
}
