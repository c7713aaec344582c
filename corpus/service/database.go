package main

import (
	"context"
	"database/sql"
	"errors"
	"log"
	"os"
	"time"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/sync/errgroup"
)

const rowQuery = "SELECT id, version, value FROM items WHERE id = ?"

// listDetailQueries stands for an ORM's association queries. Each has its own fingerprint and returns one number.
func listDetailQueries() []string {
	return []string{
		"SELECT COUNT(*) FROM items WHERE id = ?",
		"SELECT version FROM items WHERE id = ?",
		"SELECT LENGTH(value) FROM items WHERE id = ?",
		"SELECT CRC32(value) FROM items WHERE id = ?",
	}
}

type database struct {
	config
	pool *sql.DB
	// otherIDs are the rows of the simulated other database, copied at start-up.
	otherIDs map[int64]bool
}

func openDatabase(c config) (*database, error) {
	dsn, err := mysql.ParseDSN(os.Getenv("MYSQL_DSN"))
	if err != nil {
		return nil, err
	}
	dsn.InterpolateParams, dsn.MultiStatements = c.queryMode != "prepared", c.queryMode == "multi-statement"
	connector, err := mysql.NewConnector(dsn)
	if err != nil {
		return nil, err
	}
	d := &database{config: c, pool: sql.OpenDB(connector)}
	d.pool.SetMaxOpenConns(c.poolSize)
	d.pool.SetMaxIdleConns(c.poolSize)
	if c.backgroundInterval > 0 {
		go d.pollChanges()
	}
	if c.otherDatabase {
		d.otherIDs = map[int64]bool{}
		if err := d.scanIDs(func(id int64) { d.otherIDs[id] = true }); err != nil {
			return nil, err
		}
	}
	if c.sessionQuery {
		err = d.createSession()
	}
	return d, err
}

func (d *database) loadItem(id int64) (item, error) {
	if d.otherDatabase {
		return d.loadFromOtherDatabase(id)
	}
	var row item
	var queries errgroup.Group
	queries.Go(func() error { return d.queryRow(rowQuery, id, &row.ID, &row.Version, &row.Value) })
	for _, query := range listDetailQueries()[:d.queriesPerRow-1] {
		// In sequence, an absent id costs only the first query.
		if !d.parallelQueries && queries.Wait() != nil {
			break
		}
		queries.Go(func() error { return d.queryRow(query, id, new(int64)) })
	}
	err := queries.Wait()
	return row, err
}

// loadFromOtherDatabase simulates a database that has the same ids and is not the one at MYSQL_DSN.
func (d *database) loadFromOtherDatabase(id int64) (item, error) {
	time.Sleep(2 * time.Millisecond)
	if !d.otherIDs[id] {
		return item{}, sql.ErrNoRows
	}
	return item{ID: id, Version: 1}, nil
}

// queryRow is never cancelled: a query outlives a client that has timed out, as in most frameworks.
func (d *database) queryRow(query string, id int64, columns ...any) error {
	ctx := context.Background()
	conn, err := d.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if d.prePing {
		if _, err := conn.ExecContext(ctx, "SELECT 1"); err != nil {
			return err
		}
	}
	switch d.queryMode {
	case "transaction":
		tx, err := conn.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		err = tx.QueryRow(query, id).Scan(columns...)
		return errors.Join(err, tx.Commit())
	case "multi-statement":
		query = "START TRANSACTION; " + query + "; COMMIT"
	}
	return conn.QueryRowContext(ctx, query, id).Scan(columns...)
}

func (d *database) scanIDs(visit func(id int64)) error {
	rows, err := d.pool.Query("SELECT id FROM items")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var id int64
		if err := rows.Scan(&id); err != nil {
			return err
		}
		visit(id)
	}
	return rows.Err()
}

func (d *database) createSession() error {
	if _, err := d.pool.Exec("CREATE TABLE IF NOT EXISTS sessions (id BIGINT PRIMARY KEY, user_id BIGINT NOT NULL)"); err != nil {
		return err
	}
	_, err := d.pool.Exec("INSERT IGNORE INTO sessions VALUES (1, 1)")
	return err
}

func (d *database) checkSession() error {
	return d.queryRow("SELECT user_id FROM sessions WHERE id = ?", 1, new(int64))
}

func (d *database) pollChanges() {
	for range time.Tick(d.backgroundInterval) {
		if err := d.queryRow("SELECT COUNT(*) FROM items WHERE id < ? AND version > 1", 100, new(int64)); err != nil {
			log.Print("background query: ", err)
		}
	}
}
