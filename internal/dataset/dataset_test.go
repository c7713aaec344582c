package dataset

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/cachequake/cachequake/scenarios"
)

func anySet(t *rapid.T) Set {
	minSize := rapid.IntRange(1, 300).Draw(t, "min")
	return Set{
		Rows:  rapid.Int64Range(1, 10_000_000).Draw(t, "rows"),
		Sizes: scenarios.SizeRange{Min: minSize, Max: rapid.IntRange(minSize, 600).Draw(t, "max")},
	}
}

func TestAbsentIDsLieAmongTheRowsButAreNoRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := anySet(t)
		rank := rapid.Int64Range(0, set.Rows-1).Draw(t, "rank")
		if got, ok := set.Rank(set.ID(Key{Index: rank})); !ok || got != rank {
			t.Fatalf("rank %d came back as %d, %v", rank, got, ok)
		}
		indexes := rapid.SliceOfNDistinct(rapid.Int64Range(0, 1<<30), 2, 2, rapid.ID).Draw(t, "absent")
		a, b := set.ID(Key{Absent, indexes[0]}), set.ID(Key{Absent, indexes[1]})
		if _, present := set.Rank(a); present || a == b || a < 1 || a > MaxID {
			t.Fatalf("absent ids %d and %d", a, b)
		}
	})
}

func TestInvalidKeysAreNeverIDs(t *testing.T) {
	set := Set{Rows: 10}
	for index := range int64(30) {
		text := set.Text(Key{Invalid, index})
		if id, err := strconv.ParseInt(text, 10, 64); err == nil && id >= 1 && id <= MaxID {
			t.Errorf("%q is a valid id", text)
		}
	}
}

func TestAValueBelongsToOneVersionOfOneRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, id := anySet(t), rapid.Int64Range(1, MaxID).Draw(t, "id")
		value := set.AppendValue(nil, id, 2)
		if len(value) < set.Sizes.Min || len(value) > set.Sizes.Max || !set.IsValue(value, id, 2) {
			t.Fatalf("IsValue rejected the row's value %q", value)
		}
		if len(value) >= tagLength && (set.IsValue(value, id, 3) || set.IsValue(value, id+1, 2)) {
			t.Fatal("it passed for another")
		}
		if set.IsValue(value[:len(value)-1], id, 2) {
			t.Fatal("it passed cut short")
		}
		value[rapid.IntRange(0, len(value)-1).Draw(t, "damaged")] ^= 1
		if set.IsValue(value, id, 2) {
			t.Fatal("it passed damaged")
		}
	})
}
