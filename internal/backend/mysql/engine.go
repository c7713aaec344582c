// Package mysql holds the code specific to MySQL and MariaDB: start-up, SQL dialect and wire protocol.
package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/cachequake/cachequake/internal/backend"
	"github.com/cachequake/cachequake/internal/rawconn"
)

// Name is this engine's name in a backend.Login.
const Name = "mysql"

// Engine implements backend.DatabaseEngine.
type Engine struct{}

// NewDriverConfig returns the driver's default settings with this login.
func NewDriverConfig(login backend.Login) *driver.Config {
	config := driver.NewConfig()
	config.Net, config.Addr = "tcp", login.Addr
	config.User, config.Passwd, config.DBName = login.User, login.Password, login.Database
	return config
}

// Connect returns a pool of at most size connections, on which each statement is one round trip.
func Connect(config *driver.Config, size int) (*sql.DB, error) {
	config = config.Clone()
	config.InterpolateParams = true
	config.ClientFoundRows = true
	// The driver would log every connection that a fault breaks.
	config.Logger = &driver.NopLogger{}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("MySQL settings: %w", err)
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db, nil
}

// OpenPool implements backend.DatabaseEngine.
func (Engine) OpenPool(login backend.Login, size int) (*sql.DB, error) {
	config := NewDriverConfig(login)
	config.DialFunc = rawconn.DialPooled
	return Connect(config, size)
}

// Env implements backend.DatabaseEngine.
func (Engine) Env(login backend.Login) []string {
	address := login.URL("mysql").String()
	return []string{"DATABASE_URL=" + address, "JDBC_URL=" + login.JDBCURL("mysql"), "MYSQL_URL=" + address, "MYSQL_DSN=" + NewDriverConfig(login).FormatDSN()}
}

// ReadVersion implements backend.DatabaseEngine.
func (e Engine) ReadVersion(ctx context.Context, login backend.Login) (string, error) {
	config := NewDriverConfig(login)
	config.Timeout, config.ReadTimeout = backend.CallTimeout, backend.CallTimeout
	db, err := Connect(config, 1)
	if err != nil {
		return "", err
	}
	defer db.Close()
	return e.QueryVersion(ctx, db)
}

// QueryVersion returns a version such as "8.4.2" or "10.11.14-MariaDB".
func (Engine) QueryVersion(ctx context.Context, db *sql.DB) (string, error) {
	var version string
	if err := db.QueryRowContext(ctx, "SELECT VERSION()").Scan(&version); err != nil {
		return "", err
	}
	number, build, _ := strings.Cut(version, "-")
	if strings.Contains(build, "MariaDB") {
		return number + "-MariaDB", nil
	}
	return number, nil
}
