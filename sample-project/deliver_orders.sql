CREATE SCHEMA IF NOT EXISTS raw;

CREATE TABLE IF NOT EXISTS raw.orders (
  order_date DATE,
  order_number INT64,
  customer_id INT64,
  sku STRING,
  quantity INT64
)
PARTITION BY order_date;

DELETE FROM raw.orders WHERE order_date = CAST(@last_session_date AS DATE);

INSERT INTO raw.orders (order_date, order_number, customer_id, sku, quantity)
SELECT CAST(@last_session_date AS DATE), order_number, customer_id, sku, quantity
FROM (
  SELECT 1 AS order_number, 10 AS customer_id, 'BEANS-1KG' AS sku, 4 AS quantity
  UNION ALL SELECT 2, 11, 'FILTER-100', 10
  UNION ALL SELECT 3, 12, 'GRINDER', 1
  UNION ALL SELECT 4, 12, 'BEANS-1KG', 2
  UNION ALL SELECT 5, 13, 'KETTLE', 3
  UNION ALL SELECT 6, 14, 'BEANS-1KG', 6
) AS orders
WHERE @late_orders != 'true';
