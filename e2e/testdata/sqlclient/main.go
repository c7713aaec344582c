// Command sqlclient is a cache-aside service on Redis database 1. MODE selects how it sends its query.
package main

import (
	"database/sql"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func newLoader(mode string) func(id string) (string, error) {
	config := must(mysql.ParseDSN(os.Getenv("MYSQL_DSN")))
	config.MultiStatements, config.InterpolateParams = true, mode != "prepared"
	db := must(sql.Open("mysql", config.FormatDSN()))
	query := "SELECT value FROM items WHERE id = ?"
	switch mode {
	case "one-packet":
		query = "START TRANSACTION; " + query + "; COMMIT"
	case "procedure":
		must(db.Exec("DROP PROCEDURE IF EXISTS load_item; CREATE PROCEDURE load_item(item_id BIGINT) SELECT value FROM items WHERE id = item_id"))
		query = "CALL load_item(?)"
	case "around-proxy":
		var port string
		must(0, db.QueryRow("SELECT @@port").Scan(&port))
		config.Addr = net.JoinHostPort("127.0.0.1", port)
		db = must(sql.Open("mysql", config.FormatDSN()))
	}
	return func(id string) (value string, err error) {
		if _, err := db.Exec("SELECT ?", 1); err != nil {
			return "", err
		}
		err = db.QueryRow(query, id).Scan(&value)
		return value, err
	}
}

func main() {
	options := must(redis.ParseURL(os.Getenv("REDIS_URL")))
	options.DB = 1
	cache, load := redis.NewClient(options), newLoader(os.Getenv("MODE"))
	http.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/items/{id}", func(w http.ResponseWriter, r *http.Request) {
		id := r.PathValue("id")
		value, err := cache.Get(r.Context(), id).Result()
		if err != nil {
			if value, err = load(id); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			cache.Set(r.Context(), id, value, time.Hour)
		}
		_, _ = w.Write([]byte(value))
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
