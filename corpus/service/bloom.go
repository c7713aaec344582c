package main

import (
	"fmt"

	"github.com/cespare/xxhash/v2"
)

const bloomHashCount = 3

// bloomFilter has one element for each bit. It is read-only once the service listens.
type bloomFilter []bool

func (f bloomFilter) add(id int64) {
	for seed := range bloomHashCount {
		f[f.computeIndex(id, seed)] = true
	}
}

func (f bloomFilter) mayContain(id int64) bool {
	for seed := range bloomHashCount {
		if !f[f.computeIndex(id, seed)] {
			return false
		}
	}
	return true
}

func (f bloomFilter) computeIndex(id int64, seed int) uint64 {
	return xxhash.Sum64(fmt.Appendf(nil, "%d:%d", seed, id)) % uint64(len(f))
}
