# A shop's orders and three summaries of them. `windrow demo` and docker-compose.yml both run it.
name: shop
timezone: UTC
refresh: 5s

targets:
  dev:
    store: .windrow/dev
    kafka: {brokers: ["${KAFKA_BROKERS:-127.0.0.1:9092}"]}
    sinks:
      clickhouse: {url: "${CLICKHOUSE_URL:-http://127.0.0.1:8123/shop}"}
      parquet: {path: .windrow/lake}

streams:
  orders:
    description: One row for each order.
    source: {kafka: {topic: orders}}
    time: ts
    window: 1d
    start: 2026-12-01
    lateness: 10m
    key: [id]
    columns:
      id: String
      ts: DateTime64(3)
      customer: String
      status: LowCardinality(String)
      qty: UInt8
      price: Decimal(12,2)
      country: {type: LowCardinality(String), path: address.country}
      city: {type: Nullable(String), path: address.city}

summaries:
  customer_totals:
    description: All that each customer has ever bought.
    span: cumulative
    sql: |
      SELECT customer, count() AS buy_cnt, sum(price * qty) AS revenue
      FROM orders WHERE status != 'cancelled' GROUP BY customer

  country_daily:
    description: Orders and buyers by day.
    sql: |
      SELECT country, count() AS order_cnt, uniqExact(customer) AS buyers
      FROM orders GROUP BY country

  country_last_7d:
    description: Revenue and cancellations over the last seven days.
    span: 7d
    sql: |
      SELECT country, sumIf(price * qty, status != 'cancelled') AS revenue,
             countIf(status = 'cancelled') AS cancelled
      FROM orders GROUP BY country
