// Command envelope is a cache-aside service that reports every failure with status 200.
// It has a bulkhead of one load, and an in-process cache if LOCAL is set.
package main

import (
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
)

func main() {
	options, redisErr := redis.ParseURL(os.Getenv("REDIS_URL"))
	db, mysqlErr := sql.Open("mysql", os.Getenv("MYSQL_DSN"))
	if err := errors.Join(redisErr, mysqlErr); err != nil {
		log.Fatal(err)
	}
	cache := redis.NewClient(options)
	var bulkhead sync.Mutex
	var local sync.Map

	readItem := func(r *http.Request, id string) (value, source string, err error) {
		if value, isCached := local.Load(id); isCached {
			return value.(string), "memory", nil
		}
		if value, err := cache.Get(r.Context(), id).Result(); err == nil {
			return value, "cache", nil
		}
		if !bulkhead.TryLock() {
			return "", "", errors.New("busy")
		}
		defer bulkhead.Unlock()
		if err := db.QueryRow("SELECT value FROM items WHERE id = ?", id).Scan(&value); err != nil {
			return "", "", err
		}
		if os.Getenv("LOCAL") != "" {
			local.Store(id, value)
		}
		return value, "db", cache.Set(r.Context(), id, value, time.Hour).Err()
	}
	http.HandleFunc("GET /items/{id}", func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		if value, source, err := readItem(r, r.PathValue("id")); err != nil {
			fmt.Fprintf(w, `{"data":null,"errors":[{"message":%q}]}`, err)
		} else {
			fmt.Fprintf(w, `{"data":{"value":%q},"source":%q,"took_ms":%d}`, value, source, time.Since(start).Milliseconds())
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
