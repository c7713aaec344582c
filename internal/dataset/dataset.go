// Package dataset defines the rows under test. Ids and values are pure
// functions, so the runner can check any response without keeping a copy.
package dataset

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/cachequake/cachequake/scenarios"
)

// MaxID is the largest well-formed id. It fits any language's integers.
const MaxID = math.MaxInt32

// FirstVersion is the version of a row that has not been updated.
const FirstVersion = 1

// Kind says whether a key has a row when the trial begins.
type Kind uint8

// The kinds of key.
const (
	Present Kind = iota
	Absent
	Invalid
	// Listed is no row's key, but an index in a list of whole requests.
	Listed
)

// Key is the Index-th key of its kind. For a present key the index is its rank, and 0 is the hottest.
type Key struct {
	Kind  Kind
	Index int64
}

// KeyFormatter appends a key as it is written in a request.
type KeyFormatter func(dst []byte, key Key) []byte

// Set is a scenario's rows. The ids are cut into one equal span for each row.
// The row has one id in its span and the absent keys have the others, so no
// range check or pattern can tell them apart.
type Set struct {
	Rows  int64
	Sizes scenarios.SizeRange
}

// New returns the rows that a scenario describes.
func New(data scenarios.Data) Set { return Set{Rows: int64(data.Rows), Sizes: data.ValueBytes} }

func (s Set) span() int64 { return MaxID / s.Rows }

// ID returns the id of a present or absent key. Present ids rise with rank.
func (s Set) ID(key Key) int64 {
	rank, span := key.Index%s.Rows, s.span()
	offset := int64(Mix(uint64(rank)) % uint64(span))
	if key.Kind == Absent {
		offset = (offset + 1 + key.Index/s.Rows%(span-1)) % span
	}
	return 1 + rank*span + offset
}

// Rank returns the rank of the row with this id, or false if none had it at the start.
func (s Set) Rank(id int64) (int64, bool) {
	rank := (id - 1) / s.span()
	return rank, id > 0 && rank < s.Rows && s.ID(Key{Index: rank}) == id
}

// AppendKey appends the key as it is written in a request.
func (s Set) AppendKey(dst []byte, key Key) []byte {
	if key.Kind != Invalid {
		return strconv.AppendInt(dst, s.ID(key), 10)
	}
	switch key.Index % 3 {
	case 0:
		return strconv.AppendInt(dst, -1-key.Index, 10)
	case 1:
		return strconv.AppendInt(dst, MaxID+key.Index, 10)
	default:
		return strconv.AppendInt(append(dst, "item-"...), key.Index, 10)
	}
}

// Text returns the key as it is written in a request.
func (s Set) Text(key Key) string { return string(s.AppendKey(nil, key)) }

const (
	tagLength = 13 // a 64-bit hash in base 32
	padding   = '.'
)

// AppendValue appends a row's value: a hash of its id and version, padded to the row's size.
func (s Set) AppendValue(dst []byte, id, version int64) []byte {
	size := s.size(id)
	end := len(dst) + size
	dst = appendTag(slices.Grow(dst, size), id, version, size)
	for len(dst) < end {
		dst = append(dst, padding)
	}
	return dst
}

// IsValue reports whether value is, byte for byte, that version of that row.
func (s Set) IsValue(value []byte, id, version int64) bool {
	size := s.size(id)
	var buffer [tagLength]byte
	rest, tagged := bytes.CutPrefix(value, appendTag(buffer[:0], id, version, size))
	return tagged && len(value) == size && bytes.Count(rest, []byte{padding}) == len(rest)
}

func (s Set) size(id int64) int {
	return s.Sizes.Min + int(Mix(uint64(id))%uint64(s.Sizes.Max-s.Sizes.Min+1))
}

func appendTag(dst []byte, id, version int64, size int) []byte {
	hash := Mix(Mix(uint64(id)) + uint64(version))
	for range min(size, tagLength) {
		dst = append(dst, "abcdefghijklmnopqrstuvwxyz234567"[hash%32])
		hash /= 32
	}
	return dst
}

// Mix scrambles x with the SplitMix64 step: repeatable randomness that needs no state.
func Mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Fraction scrambles x into [0, 1).
func Fraction(x uint64) float64 { return float64(Mix(x)>>11) / (1 << 53) }
