package strategies

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"
)

var errDatabaseDown = errors.New("the database is down")

// fakeDatabase is a Source that counts loads, and can fail them or block them after they have read their row.
type fakeDatabase struct {
	mu        sync.Mutex
	versions  map[string]int64
	loads     int
	scanCount int
	err       error
	unblocked chan struct{}
	onScan    func() // called between reading the keys and yielding them
}

func (db *fakeDatabase) withLock(change func()) {
	db.mu.Lock()
	defer db.mu.Unlock()
	change()
}

func (db *fakeDatabase) Load(ctx context.Context, key string) (Row, error) {
	db.mu.Lock()
	db.loads++
	version, unblocked, err := db.versions[key], db.unblocked, db.err
	db.mu.Unlock()
	if unblocked != nil {
		select {
		case <-unblocked:
		case <-ctx.Done():
			return Row{}, ctx.Err()
		}
	}
	switch {
	case err != nil:
		return Row{}, err
	case version == 0:
		return Row{}, ErrAbsent
	}
	return Row{Version: version, Value: []byte("row " + key)}, nil
}

func (db *fakeDatabase) Keys(_ context.Context, limit int, yield func(string)) error {
	var ids []int
	var onScan func()
	db.withLock(func() {
		db.scanCount++
		onScan = db.onScan
		for key := range db.versions {
			ids = append(ids, must(strconv.Atoi(key)))
		}
	})
	if onScan != nil {
		onScan()
	}
	slices.Sort(ids)
	for i, id := range ids {
		if limit == 0 || i < limit {
			yield(strconv.Itoa(id))
		}
	}
	return nil
}

// blockLoads stops loads from returning until release is called.
func (db *fakeDatabase) blockLoads() (release func()) {
	unblocked := make(chan struct{})
	db.withLock(func() { db.unblocked = unblocked })
	return func() {
		db.withLock(func() { db.unblocked = nil })
		close(unblocked)
	}
}

func (db *fakeDatabase) setError(err error) { db.withLock(func() { db.err = err }) }

func (db *fakeDatabase) countLoads() (loads int) {
	db.withLock(func() { loads = db.loads })
	return loads
}

func (db *fakeDatabase) newCommit(key string, op Op) func(context.Context) error {
	return func(context.Context) (err error) {
		db.withLock(func() {
			switch keyExists := db.versions[key] > 0; {
			case op == Insert && keyExists:
				err = ErrExists
			case op != Insert && !keyExists:
				err = ErrAbsent
			case op == Delete:
				delete(db.versions, key)
			default:
				db.versions[key]++
			}
		})
		return err
	}
}

// countingObserver counts the events of each kind.
type countingObserver struct {
	mu     sync.Mutex
	events map[Event]int
}

func (o *countingObserver) LockWaited(time.Duration) {}
func (o *countingObserver) Count(event Event)        { o.mu.Lock(); o.events[event]++; o.mu.Unlock() }
func (o *countingObserver) getCount(event Event) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.events[event]
}
