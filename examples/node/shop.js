// What the service is before its fix and after it alike: the routes and the SQL.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import mysql from "mysql2/promise";

export const CONNECTIONS = 16;
export const db = mysql.createPool({ uri: process.env.MYSQL_URL, connectionLimit: CONNECTIONS });

// Thrown to reject a request at once, rather than let it wait.
export class Overloaded extends Error {}

export async function loadItem(id) {
  const [rows] = await db.query("SELECT id, version, value FROM items WHERE id = ?", [id]);
  return rows.length > 0 ? JSON.stringify(rows[0]) : null;
}

// read(id) gives an item's JSON, or null. forget(id) drops it from the cache.
export function serve({ read, forget }) {
  async function route(request) {
    if (request.url === "/healthz") return [200, "{}"];
    const id = request.url.match(/^\/items\/(\d{1,10})$/)?.[1];
    if (!id) return [400, "{}"];
    if (request.method === "PUT") {
      const { value } = await json(request);
      const [result] = await db.query("UPDATE items SET value = ?, version = version + 1 WHERE id = ?", [String(value), id]);
      await forget(id);
      return [result.affectedRows > 0 ? 200 : 404, "{}"];
    }
    const item = await read(id);
    return item === null ? [404, "{}"] : [200, item];
  }

  createServer(async (request, response) => {
    const [status, body] = await route(request).catch((error) => {
      if (error instanceof Overloaded) return [503, "{}"];
      console.error(error.message);
      return [500, "{}"];
    });
    response.writeHead(status, { "Content-Type": "application/json" }).end(body);
  }).listen(process.env.PORT, "127.0.0.1");
}
