CREATE TABLE products (
  sku   CHAR(36) PRIMARY KEY,
  name  VARCHAR(100) NOT NULL,
  cents INT NOT NULL
);
