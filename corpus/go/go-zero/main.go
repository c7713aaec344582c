// Command go-zero reads through go-zero's sqlc.CachedConn with its default options, as goctl's models do.
package main

import (
	"os"

	"example.com/corpus/items"
	"github.com/zeromicro/go-zero/core/logx"
	"github.com/zeromicro/go-zero/core/stores/redis"
	"github.com/zeromicro/go-zero/core/stores/sqlc"
	"github.com/zeromicro/go-zero/core/stores/sqlx"
)

func main() {
	logx.Disable()
	node := redis.MustNewRedis(redis.RedisConf{Host: os.Getenv("REDIS_ADDR"), Pass: os.Getenv("REDIS_PASSWORD"), Type: redis.NodeType})
	cached := sqlc.NewNodeConn(sqlx.NewMysql(os.Getenv("MYSQL_DSN")), node)
	items.Serve(func(id string, item *items.Item) error {
		return cached.QueryRow(item, "item:"+id, func(conn sqlx.SqlConn, row any) error {
			return conn.QueryRow(row, items.Query, id)
		})
	})
}
