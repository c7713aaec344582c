package sample

import (
	"context"

	"github.com/cachequake/cachequake/internal/dbproxy"
	"github.com/cachequake/cachequake/internal/record"
)

// NewDBProxyCollector reads the database proxy's concurrency and, if sampleQueries is set, each fingerprint's count.
func NewDBProxyCollector(proxy *dbproxy.Proxy, sampleQueries bool) Collector {
	proxy.TakePeakConcurrency() // discards the warm-up's peak
	return Collector{Source: SourceDBProxy, Read: func(context.Context) (Reading, error) {
		reading := Reading{record.DBConcurrency: proxy.TakePeakConcurrency()}
		if sampleQueries {
			for _, query := range proxy.Queries() {
				reading[newQuerySignal(query.Fingerprint)] = query.Count
			}
		}
		return reading, nil
	}}
}

func newQuerySignal(fingerprint string) record.Signal { return record.Signal("query " + fingerprint) }

// MoveQuerySeries moves each fingerprint's series from trial.Series to trial.Queries.
func MoveQuerySeries(trial *record.Trial) {
	allSamples := trial.Series[record.DBConcurrency]
	for i, query := range trial.Queries {
		signal := newQuerySignal(query.Fingerprint)
		series, isSampled := trial.Series[signal]
		if !isSampled {
			continue
		}
		delete(trial.Series, signal)
		// Before its first execution a fingerprint's count was 0, which is not a gap.
		for _, earlierSample := range allSamples[:len(allSamples)-len(series)] {
			trial.Queries[i].Series = append(trial.Queries[i].Series, record.Sample{At: earlierSample.At})
		}
		trial.Queries[i].Series = append(trial.Queries[i].Series, series...)
	}
}
