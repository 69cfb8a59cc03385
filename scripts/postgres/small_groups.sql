-- Sent by Apache Superset 6.1.0 for time series whose groups are too small here for sampling to pay
SELECT DATE_TRUNC('MONTH', posted) AS posted, product AS product, SUM(amount) AS "SUM(amount)" FROM public.ledger WHERE kind IN ('premium') GROUP BY DATE_TRUNC('MONTH', posted), product ORDER BY "SUM(amount)" DESC LIMIT 10000
SELECT DATE_TRUNC('YEAR', posted) AS posted, product AS product, SUM(amount) AS "SUM(amount)" FROM public.ledger WHERE kind IN ('premium') GROUP BY DATE_TRUNC('YEAR', posted), product ORDER BY "SUM(amount)" DESC LIMIT 10000
