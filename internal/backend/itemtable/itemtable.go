// Package itemtable creates, restores and writes the items table, on any database engine.
package itemtable

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/dataset"
	"github.com/cachequake/cachequake/scenarios"
)

// Dialect is the statements that differ between engines.
type Dialect struct {
	Create string
	// Upsert inserts or overwrites the rows that replace its %s.
	Upsert string
	// Insert takes id, version and value, and affects no row if the id exists.
	Insert string
	// Update takes version, value, version and id. It never lowers a version, and affects every row that it matches.
	Update string
	// Delete takes an id.
	Delete string
}

// Table implements the methods of backend.DatabaseAdmin that concern the items table.
type Table struct {
	DB      backend.SQLExecer
	Dialect Dialect
}

// SeedItems implements backend.DatabaseAdmin.
func (t Table) SeedItems(ctx context.Context, set dataset.Set) error {
	for _, statement := range []string{"DROP TABLE IF EXISTS items", t.Dialect.Create} {
		if _, err := t.DB.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("creating the items table: %w", err)
		}
	}
	const maxConcurrency = 4 // a server runs each statement on one core
	return t.storeItems(ctx, set, min(runtime.GOMAXPROCS(0), maxConcurrency), func(yield func(dataset.Key) bool) {
		for rank := range set.Rows {
			if !yield(dataset.Key{Index: rank}) {
				return
			}
		}
	})
}

// RestoreItems implements backend.DatabaseAdmin.
func (t Table) RestoreItems(ctx context.Context, set dataset.Set, written []dataset.Key) error {
	deleteSQL := []byte("DELETE FROM items WHERE id IN (0")
	for _, key := range written {
		if key.Kind == dataset.Absent {
			deleteSQL = set.AppendKey(append(deleteSQL, ','), key)
		}
	}
	if _, err := t.DB.ExecContext(ctx, string(deleteSQL)+")"); err != nil {
		return fmt.Errorf("removing inserted rows: %w", err)
	}
	// Concurrent statements that replace existing rows could deadlock on their gap locks.
	return t.storeItems(ctx, set, 1, func(yield func(dataset.Key) bool) {
		for _, key := range written {
			if key.Kind == dataset.Present && !yield(key) {
				return
			}
		}
	})
}

// storeItems writes the first version of each key, about 1 MB per statement. Values need no escaping.
func (t Table) storeItems(ctx context.Context, set dataset.Set, concurrency int, keys iter.Seq[dataset.Key]) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency) // the next statement is built while the server runs these
	var rows []byte
	flush := func() {
		statement := fmt.Sprintf(t.Dialect.Upsert, rows[1:])
		rows = rows[:0]
		group.Go(func() error {
			if _, err := t.DB.ExecContext(ctx, statement); err != nil {
				return fmt.Errorf("storing rows: %w", err)
			}
			return nil
		})
	}
	for key := range keys {
		id := set.ID(key)
		rows = strconv.AppendInt(append(rows, ",("...), id, 10)
		rows = strconv.AppendInt(append(rows, ','), dataset.FirstVersion, 10)
		rows = append(set.AppendValue(append(rows, ",'"...), id, dataset.FirstVersion), "')"...)
		if len(rows) >= 1<<20 {
			if flush(); ctx.Err() != nil {
				break
			}
		}
	}
	if len(rows) > 0 {
		flush()
	}
	return group.Wait()
}

// ApplyWrite implements dataset.Writer.
func (t Table) ApplyWrite(ctx context.Context, write dataset.Write) (bool, error) {
	var result sql.Result
	var err error
	switch write.Op {
	case scenarios.Insert:
		result, err = t.DB.ExecContext(ctx, t.Dialect.Insert, write.ID, write.Version, string(write.Value))
	case scenarios.Delete:
		result, err = t.DB.ExecContext(ctx, t.Dialect.Delete, write.ID)
	default:
		result, err = t.DB.ExecContext(ctx, t.Dialect.Update, write.Version, string(write.Value), write.Version, write.ID)
	}
	if err != nil {
		return false, err
	}
	matchedCount, err := result.RowsAffected()
	return matchedCount > 0, err
}
