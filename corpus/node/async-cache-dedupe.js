// async-cache-dedupe on its Redis storage. JITTER_SECONDS adds a random amount to each TTL.
import { createCache } from "async-cache-dedupe";
import { loadItem, redis, serveItems } from "./items.js";

const jitterSeconds = Number(process.env.JITTER_SECONDS ?? 0);
const cache = createCache({ storage: { type: "redis", options: { client: redis } } });
cache.define("readItem", { ttl: () => 3600 + Math.floor(Math.random() * jitterSeconds) }, loadItem);

serveItems((id) => cache.readItem(id));
