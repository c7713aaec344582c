// bentocache's getOrSet on a Redis store with no memory tier.
// SKIP_ABSENT=1 does not cache absent ids. SUPPRESS_L2_ERRORS=1 treats a Redis error as a miss.
import { BentoCache, bentostore } from "bentocache";
import { redisDriver } from "bentocache/drivers/redis";
import { loadItem, redis, serveItems } from "./items.js";

const skipAbsent = process.env.SKIP_ABSENT === "1";
const cache = new BentoCache({
  default: "items",
  suppressL2Errors: process.env.SUPPRESS_L2_ERRORS === "1",
  stores: { items: bentostore().useL2Layer(redisDriver({ connection: redis })) },
});

serveItems((id) =>
  cache.getOrSet({
    key: `item:${id}`,
    ttl: "1h",
    factory: async (context) => (await loadItem(id)) ?? (skipAbsent ? context.skip() : null),
  }),
);
