# A Rack application that reads through ActiveSupport's RedisCacheStore#fetch, which is Rails.cache.fetch.
# SKIP_NIL=1 does not cache absent ids. RACE_CONDITION_TTL (seconds) sets that option, and takes the TTL from CACHE_TTL_MS.
require "active_support"
require "active_support/cache"
require "active_support/core_ext/numeric/time"
require "connection_pool"
require "json"
require "mysql2"
require "uri"

pool_size = 16 # puma's thread count in the target files
mysql_url = URI(ENV.fetch("MYSQL_URL"))
database = ConnectionPool.new(size: pool_size) do
  Mysql2::Client.new(host: mysql_url.host, port: mysql_url.port, username: mysql_url.user,
                     password: URI.decode_www_form_component(mysql_url.password), database: mysql_url.path.delete_prefix("/"))
end
cache = ActiveSupport::Cache.lookup_store(:redis_cache_store, url: ENV.fetch("REDIS_URL"), pool_size: pool_size)

options = { expires_in: 1.hour, skip_nil: ENV["SKIP_NIL"] == "1" }
if ENV.key?("RACE_CONDITION_TTL")
  options.update(expires_in: Integer(ENV.fetch("CACHE_TTL_MS")) / 1000.0, race_condition_ttl: Integer(ENV.fetch("RACE_CONDITION_TTL")))
end

run(lambda do |env|
  id = Integer(env["PATH_INFO"].delete_prefix("/items/"), 10)
  item = cache.fetch("item:#{id}", options) do
    database.with { |client| client.query("SELECT id, version, value FROM items WHERE id = #{id}").first }
  end
  [item ? 200 : 404, { "Content-Type" => "application/json" }, [JSON.generate(item || {})]]
end)
