package scenarios

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/cachequake/cachequake/internal/yamlconfig"
)

// Duration is a time.Duration written with its unit, such as 20ms.
type Duration time.Duration

// Std returns the standard library's form.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// Seconds returns the duration in seconds.
func (d Duration) Seconds() float64 { return d.Std().Seconds() }

func (d Duration) String() string { return d.Std().String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

var spaceBeforeUnit = regexp.MustCompile(`(\d) +(\pL)`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(spaceBeforeUnit.ReplaceAllString(strings.ToLower(string(text)), "$1$2"))
	if err != nil {
		return fmt.Errorf("%q is not a duration with a unit, such as 500ms, 4s, 10m or 1h", text)
	}
	*d = Duration(parsed)
	return nil
}

// Bytes is a size, written as a number or with a unit, such as 8MB. As in redis.conf, a KB is 1024 bytes.
type Bytes int64

const (
	kilobyte Bytes = 1 << (10 * (iota + 1))
	megabyte
	gigabyte
)

func (b Bytes) String() string {
	switch {
	case b == 0 || b%kilobyte != 0:
		return fmt.Sprintf("%dB", int64(b))
	case b%megabyte != 0:
		return fmt.Sprintf("%dKB", int64(b/kilobyte))
	case b%gigabyte != 0:
		return fmt.Sprintf("%dMB", int64(b/megabyte))
	}
	return fmt.Sprintf("%dGB", int64(b/gigabyte))
}

// MarshalText implements encoding.TextMarshaler.
func (b Bytes) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

var sizeSyntax = regexp.MustCompile(`^(.*?) *(?:([kmg])i?b|b)?$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) error {
	if parts := sizeSyntax.FindStringSubmatch(strings.ToLower(string(text))); parts != nil {
		unit := map[string]Bytes{"": 1, "k": kilobyte, "m": megabyte, "g": gigabyte}[parts[2]]
		count, err := yamlconfig.ParseNumber(parts[1])
		if err == nil && count >= 0 && (unit > 1 || count == math.Trunc(count)) {
			*b = Bytes(min(math.Round(count*float64(unit)), yamlconfig.MaxInteger))
			return nil
		}
	}
	return fmt.Errorf("%q is not a size, such as 256, 4KB or 8MB", text)
}

// SizeRange is a span of sizes in bytes, both ends included.
type SizeRange struct{ Min, Max int }

// MarshalJSON writes one number, or [min, max].
func (r SizeRange) MarshalJSON() ([]byte, error) {
	if r.Min == r.Max {
		return json.Marshal(r.Min)
	}
	return json.Marshal([]int{r.Min, r.Max})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (r *SizeRange) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, &[]*int{&r.Min, &r.Max})
	}
	err := json.Unmarshal(data, &r.Min)
	r.Max = r.Min
	return err
}

// Scalar is a parameter's value as it was written: 200, 50ms, true.
type Scalar string
