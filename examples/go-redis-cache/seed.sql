INSERT INTO products
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 500)
SELECT UUID(), CONCAT('Product ', n), 100 + n FROM numbers;
