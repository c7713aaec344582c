package dataset

import (
	"context"

	"github.com/cachequake/cachequake/scenarios"
)

// Write is a change to one row.
type Write struct {
	Op      scenarios.Op
	ID      int64
	Version int64
	Value   []byte
}

// Writer changes rows of the items table.
type Writer interface {
	// ApplyWrite returns false if there was no row to update or delete, or already one to insert.
	// An update never lowers a version, so however concurrent writes are reordered the newest wins.
	ApplyWrite(ctx context.Context, write Write) (isMatched bool, err error)
}
