// Cache-aside as it is usually first written.
import Redis from "ioredis";
import { loadItem, serve } from "./shop.js";

const TTL_SECONDS = 3600;
const redis = new Redis(process.env.REDIS_URL).on("error", (error) => console.error(error.message));

serve({
  async read(id) {
    const cached = await redis.get(`item:${id}`);
    if (cached !== null) return cached;
    const item = await loadItem(id);
    if (item !== null) await redis.set(`item:${id}`, item, "EX", TTL_SECONDS);
    return item;
  },
  forget: (id) => redis.del(`item:${id}`),
});
