// Command go-redis-cache reads through go-redis/cache's Once.
package main

import (
	"database/sql"
	"log"
	"os"
	"time"

	"example.com/corpus/items"
	"github.com/go-redis/cache/v9"
	_ "github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
)

func main() {
	db, err := sql.Open("mysql", os.Getenv("MYSQL_DSN"))
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	// With the default retries, a short outage ends before requests fall through to the database.
	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR"), Password: os.Getenv("REDIS_PASSWORD"), MaxRetries: -1, DialerRetries: 1, DialerRetryTimeout: time.Millisecond})
	cached := cache.New(&cache.Options{Redis: client})
	items.Serve(func(id string, item *items.Item) error {
		return cached.Once(&cache.Item{Key: "item:" + id, Value: item, TTL: time.Hour, Do: func(*cache.Item) (any, error) {
			var row items.Item
			err := db.QueryRow(items.Query, id).Scan(&row.ID, &row.Version, &row.Value)
			return row, err
		}})
	})
}
