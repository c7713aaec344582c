// Command shop serves products through go-redis/cache, used as its README shows.
package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/go-redis/cache/v9"
	_ "github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
)

type product struct {
	SKU   string `json:"sku"`
	Name  string `json:"name"`
	Cents int    `json:"cents"`
}

func main() {
	db, err := sql.Open("mysql", os.Getenv("DATABASE_DSN"))
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	options, err := redis.ParseURL(os.Getenv("REDIS_URL"))
	if err != nil {
		log.Fatal(err)
	}
	products := cache.New(&cache.Options{Redis: redis.NewClient(options)})

	http.HandleFunc("GET /products/{sku}", func(w http.ResponseWriter, r *http.Request) {
		sku, found := r.PathValue("sku"), new(product)
		err := products.Once(&cache.Item{
			Key:   "product:" + sku,
			Value: found,
			TTL:   time.Hour,
			Do: func(*cache.Item) (any, error) {
				var p product
				err := db.QueryRow("SELECT sku, name, cents FROM products WHERE sku = ?", sku).Scan(&p.SKU, &p.Name, &p.Cents)
				return p, err
			},
		})
		switch {
		case errors.Is(err, sql.ErrNoRows):
			http.NotFound(w, r)
		case err != nil:
			log.Print(err)
			http.Error(w, "try again", http.StatusInternalServerError)
		default:
			_ = json.NewEncoder(w).Encode(found) // it fails only if the caller has left
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
