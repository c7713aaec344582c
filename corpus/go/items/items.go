// Package items is what the Go library services share: the row, its query and the route.
package items

import (
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"
)

// Query selects one Item by id.
const Query = "SELECT id, version, value FROM items WHERE id = ?"

// Item is a row of the items table.
type Item struct {
	ID      int64  `db:"id" json:"id"`
	Version int64  `db:"version" json:"version"`
	Value   string `db:"value" json:"value"`
}

// Serve listens on PORT until the process ends. read returns sql.ErrNoRows for an absent id.
func Serve(read func(id string, item *Item) error) {
	http.HandleFunc("GET /items/{id}", func(w http.ResponseWriter, r *http.Request) {
		var item Item
		switch err := read(r.PathValue("id"), &item); {
		case errors.Is(err, sql.ErrNoRows):
			http.NotFound(w, r)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			_ = json.NewEncoder(w).Encode(item) // fails only if the client has disconnected
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}
