// The same service with what the audit asked for. Each fix is marked with the mitigation's name.
import { once } from "node:events";
import Redis from "ioredis";
import { CONNECTIONS, Overloaded, db, loadItem, serve } from "./shop.js";

const TTL_SECONDS = 3600;

// redis-timeout: by default ioredis queues commands while it reconnects, and the callers wait.
const redis = new Redis(process.env.REDIS_URL, { enableOfflineQueue: false, maxRetriesPerRequest: 0, commandTimeout: 200 });
await once(redis, "ready");
redis.on("error", (error) => console.error(error.message));

// bloom: a catalogue this small fits in a Set, and this one never grows. Yours must add each id that it inserts.
const [rows] = await db.query("SELECT id FROM items");
const known = new Set(rows.map((row) => String(row.id)));

// bulkhead: a load that cannot have a connection soon is shed, so that the others finish in time.
const MAX_WAIT_MS = 150;
const waiting = new Set();
let free = CONNECTIONS;
async function guarded(work) {
  if (free > 0) {
    free--;
  } else {
    await new Promise((admit, reject) => {
      waiting.add(admit);
      setTimeout(() => waiting.delete(admit) && reject(new Overloaded()), MAX_WAIT_MS);
    });
  }
  try {
    return await work();
  } finally {
    const [next] = waiting;
    if (waiting.delete(next)) next();
    else free++;
  }
}

async function loadAndCache(id) {
  const item = await guarded(() => loadItem(id));
  // jitter: from half the TTL to one and a half times it.
  const ttl = Math.round(TTL_SECONDS * (0.5 + Math.random()));
  if (item !== null) await redis.set(`item:${id}`, item, "EX", ttl).catch(() => {});
  return item;
}

// local-cache: the last copy of each item, served only while Redis is down. A larger catalogue needs an LRU here.
const lastSeen = new Map();

// singleflight: callers that miss the same key share one load.
const loading = new Map();
function loadOnce(id) {
  if (!loading.has(id)) loading.set(id, loadAndCache(id).finally(() => loading.delete(id)));
  return loading.get(id);
}

serve({
  async read(id) {
    if (!known.has(id)) return null;
    const item = (await redis.get(`item:${id}`).catch(() => lastSeen.get(id))) ?? (await loadOnce(id));
    lastSeen.set(id, item);
    return item;
  },
  forget(id) {
    lastSeen.delete(id);
    return redis.del(`item:${id}`);
  },
});
