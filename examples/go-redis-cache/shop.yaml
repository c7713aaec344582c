target:
  command: [./shop] # go build -o shop .
  env:
    DATABASE_DSN: ${MYSQL_DSN}
  read:
    path: /products/{key}
    answer: {id: sku}
  schema: schema.sql
  seed: seed.sql
  keys: {query: SELECT sku FROM products ORDER BY cents}
