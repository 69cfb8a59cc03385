-- Sent by Apache Superset 6.1.0, here on one line each: from SQL Lab, and for a time series of the top three products,
-- a pivot, a top ten and a time series of all products
SELECT kind, SUM(amount) FROM ledger WHERE policy_id % 10 < 7 GROUP BY 1 LIMIT 100001
SELECT DATE_TRUNC('YEAR', posted) AS posted, product AS product, SUM(amount) AS "SUM(amount)" FROM public.ledger JOIN ( SELECT product AS product__, SUM(amount) AS mme_inner__ FROM public.ledger WHERE kind IN ('premium') AND posted >= TO_DATE('2020-01-01', 'YYYY-MM-DD') AND posted < TO_DATE('2025-01-01', 'YYYY-MM-DD') GROUP BY product ORDER BY mme_inner__ DESC LIMIT 3 ) AS series_limit ON product = product__ WHERE kind IN ('premium') AND posted >= TO_DATE('2020-01-01', 'YYYY-MM-DD') AND posted < TO_DATE('2025-01-01', 'YYYY-MM-DD') GROUP BY DATE_TRUNC('YEAR', posted), product ORDER BY "SUM(amount)" DESC LIMIT 10000
SELECT channel AS channel, product AS product, SUM(amount) AS "SUM(amount)" FROM public.ledger WHERE kind IN ('premium') GROUP BY channel, product ORDER BY "SUM(amount)" DESC LIMIT 10000
SELECT region AS region, SUM(amount) AS "SUM(amount)" FROM public.ledger WHERE kind IN ('premium') AND reconciled = TRUE GROUP BY region ORDER BY "SUM(amount)" DESC LIMIT 10
SELECT DATE_TRUNC('QUARTER', posted) AS posted, product AS product, SUM(amount) AS "SUM(amount)" FROM public.ledger WHERE kind IN ('premium') AND posted >= TO_DATE('2024-01-01', 'YYYY-MM-DD') AND posted < TO_DATE('2025-01-01', 'YYYY-MM-DD') GROUP BY DATE_TRUNC('QUARTER', posted), product ORDER BY "SUM(amount)" DESC LIMIT 10000

-- In the manner of Tableau
SELECT SUM("ledger"."amount") AS "sum:amount:ok" FROM "public"."ledger" "ledger" WHERE ("ledger"."kind" = 'premium' AND "ledger"."reconciled") HAVING (COUNT(1) > 0)
SELECT CAST("ledger"."channel" AS TEXT) AS "channel", CAST(TRUNC(EXTRACT(YEAR FROM "ledger"."posted")) AS INTEGER) AS "yr:posted:ok", SUM("ledger"."amount") AS "sum:amount:ok" FROM "public"."ledger" "ledger" WHERE "ledger"."kind" = 'premium' GROUP BY 1, 2 HAVING (COUNT(1) > 0)
SELECT "ledger"."product" AS "product", SUM("ledger"."amount") AS "sum:amount:ok" FROM "public"."ledger" "ledger" WHERE (("ledger"."kind" = 'premium') AND ("ledger"."posted" >= (DATE '2020-01-01'))) GROUP BY 1 HAVING (COUNT(1) > 0)

-- In the manner of Power BI
select "_"."channel", "_"."a0" from (select "rows"."channel" as "channel", sum(cast("rows"."amount" as decimal)) as "a0" from (select "_"."channel", "_"."amount" from "public"."ledger" "_" where "_"."kind" = 'premium') "rows" group by "channel") "_" where not "_"."a0" is null limit 1000001
