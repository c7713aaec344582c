package strategies

import (
	"encoding/binary"
	"math"
	"time"
)

// Entry is what Redis stores for a key: a row, or a null marker for an absent row.
type Entry struct {
	Row
	Absent bool
	// Old is set on an expired row whose expiry was extended while it waits for a refresh.
	Old bool
	// FreshUntil is when the entry expires, whether or not Redis keeps it longer. Zero is never.
	FreshUntil time.Time
	// LoadTime is the latency of the load that produced the entry.
	LoadTime time.Duration
}

// Expired reports whether the entry has stopped being fresh.
func (e Entry) Expired() bool { return !e.FreshUntil.IsZero() && !time.Now().Before(e.FreshUntil) }

func (e Entry) toAnswer() (Answer, error) {
	if e.Absent {
		return Answer{}, ErrAbsent
	}
	return Answer{Row: e.Row, Old: e.Old}, nil
}

// toHit returns the entry as a cache hit, for a caller that did not wait.
func (e Entry) toHit() (Answer, error) {
	response, err := e.toAnswer()
	response.Hit = true
	return response, err
}

// An entry is a fixed header and then the value, so that a script can move the expiry with SETRANGE:
//
//	kind (1 byte) | fresh until, Unix µs (8) | load time, µs (4) | version (8) | value
const (
	kindRow    = 'R'
	kindOld    = 'O' // written only by extendExpiryScript
	kindAbsent = 'A'
	headerSize = 21
)

func (e Entry) encode() []byte {
	data := make([]byte, 1, headerSize+len(e.Value))
	data[0] = kindRow
	if e.Absent {
		data[0] = kindAbsent
	}
	data = appendTimestamp(data, e.FreshUntil)
	data = binary.BigEndian.AppendUint32(data, uint32(min(e.LoadTime.Microseconds(), math.MaxUint32)))
	data = binary.BigEndian.AppendUint64(data, uint64(e.Version))
	return append(data, e.Value...)
}

func appendTimestamp(data []byte, t time.Time) []byte {
	if t.IsZero() {
		return binary.BigEndian.AppendUint64(data, 0)
	}
	return binary.BigEndian.AppendUint64(data, uint64(t.UnixMicro()))
}

// decodeEntry does not copy the value. It returns false for bytes that encode did not write.
func decodeEntry(data []byte) (Entry, bool) {
	if len(data) < headerSize || (data[0] != kindRow && data[0] != kindOld && data[0] != kindAbsent) {
		return Entry{}, false
	}
	entry := Entry{
		Absent:   data[0] == kindAbsent,
		Old:      data[0] == kindOld,
		LoadTime: time.Duration(binary.BigEndian.Uint32(data[9:])) * time.Microsecond,
		Row:      Row{Version: int64(binary.BigEndian.Uint64(data[13:])), Value: data[headerSize:]},
	}
	if timestamp := binary.BigEndian.Uint64(data[1:]); timestamp != 0 {
		entry.FreshUntil = time.UnixMicro(int64(timestamp))
	}
	return entry, true
}

// RedisKey returns the key of a row's entry. The braces are a Cluster hash tag: the entry, its copies, its lock
// and its lease differ only by a suffix, so they share a slot and one script can touch them all.
func (c *Cache) RedisKey(key string) string { return *c.prefix.Load() + "{" + key + "}" }

// listKeysWithCopies returns an entry's Redis key and those of its copies.
func (c *Cache) listKeysWithCopies(redisKey string) []string {
	keys := []string{redisKey}
	for _, suffix := range c.slots.Copies {
		keys = append(keys, redisKey+suffix)
	}
	return keys
}
