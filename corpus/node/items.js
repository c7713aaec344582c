// What the Node.js services share: the connections, the query and the route.
import { once } from "node:events";
import { createServer } from "node:http";
import { Redis } from "ioredis";
import mysql from "mysql2/promise";

const pool = mysql.createPool({ uri: process.env.MYSQL_URL, connectionLimit: 16 });

// Without the offline queue, commands fail at once during an outage and the library's error handling runs.
export const redis = new Redis(process.env.REDIS_URL, { enableOfflineQueue: false, maxRetriesPerRequest: 0 });
redis.on("error", (error) => console.error(error.message));
await once(redis, "ready");

// Resolves to null for an absent id.
export async function loadItem(id) {
  const [rows] = await pool.query("SELECT id, version, value FROM items WHERE id = ?", [id]);
  return rows[0] ?? null;
}

export function serveItems(readItem) {
  createServer(async (request, response) => {
    const [status, body] = await readItem(request.url.slice("/items/".length)).then(
      (item) => (item ? [200, item] : [404, {}]),
      (error) => [500, { error: error.message }],
    );
    response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
  }).listen(process.env.PORT, "127.0.0.1");
}
