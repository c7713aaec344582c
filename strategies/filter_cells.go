package strategies

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// filterGeometry is a filter's dimensions. A plain filter is a counting filter whose cells are one bit wide.
type filterGeometry struct {
	capacity  int
	cellCount uint64 // cells
	hashCount int
	cellBits  uint64 // bits in a cell: 1 or 4
}

// computeCellIndex returns the i-th cell of the key that has this hash, by SplitMix64. Indexes start at 1: cell 0 is set
// in every filter in Redis, so that one read distinguishes a lost filter from a rejected key.
func (g filterGeometry) computeCellIndex(hash uint64, i int) uint64 {
	z := hash + uint64(i+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	cell, _ := bits.Mul64(z^z>>31, g.cellCount)
	return cell + 1
}

// computeFalsePositiveRate is (1 - e^(-kn/m))^k.
func (g filterGeometry) computeFalsePositiveRate(keyCount int64) float64 {
	k := float64(g.hashCount)
	return math.Pow(1-math.Exp(-k*float64(keyCount)/float64(g.cellCount)), k)
}

// cellArray is a filter in memory, with the layout of a Redis bit field. Reads are lock-free; updates need a lock.
type cellArray struct {
	filterGeometry
	words    []atomic.Uint32
	keyCount atomic.Int64
}

func newCellArray(geometry filterGeometry) *cellArray {
	return &cellArray{filterGeometry: geometry, words: make([]atomic.Uint32, (geometry.cellCount+1)*geometry.cellBits/32+1)}
}

func (c *cellArray) readCell(cell uint64) (word *atomic.Uint32, shift uint64, count uint32) {
	bit := cell * c.cellBits
	word, shift = &c.words[bit/32], 32-c.cellBits-bit%32
	return word, shift, word.Load() >> shift & (1<<c.cellBits - 1)
}

func (c *cellArray) contains(key string) bool {
	hash := xxhash.Sum64String(key)
	for i := range c.hashCount {
		if _, _, count := c.readCell(c.computeCellIndex(hash, i)); count == 0 {
			return false
		}
	}
	return true
}

// updateKey adds a key (delta 1), removes it (-1) or does nothing (0).
func (c *cellArray) updateKey(key string, delta int) {
	if delta == 0 || delta < 0 && !c.contains(key) {
		return
	}
	c.keyCount.Add(int64(delta))
	maxCount := uint32(1<<c.cellBits - 1)
	hash := xxhash.Sum64String(key)
	for i := range c.hashCount {
		word, shift, count := c.readCell(c.computeCellIndex(hash, i))
		switch {
		case delta > 0 && count < maxCount:
			word.Add(1 << shift)
		// A saturated counter's true count is unknown, so it is never decremented. A bit is cleared only with deletes=clear-bits.
		case delta < 0 && count > 0 && (count < maxCount || c.cellBits == 1):
			word.Add(-(uint32(1) << shift))
		}
	}
}

// encodeBitField returns the filter as a Redis string.
func (c *cellArray) encodeBitField() []byte {
	data := make([]byte, 0, 4*len(c.words))
	for i := range c.words {
		data = binary.BigEndian.AppendUint32(data, c.words[i].Load())
	}
	data[0] |= 0x80 // cell 0
	return data
}
