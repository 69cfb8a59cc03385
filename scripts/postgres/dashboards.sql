-- In the manner of Tableau
SELECT SUM("ledger"."amount") AS "sum:amount:ok" FROM "public"."ledger" "ledger" WHERE ("ledger"."kind" = 'premium' AND "ledger"."reconciled") HAVING (COUNT(1) > 0)
SELECT CAST("ledger"."channel" AS TEXT) AS "channel", CAST(TRUNC(EXTRACT(YEAR FROM "ledger"."posted")) AS INTEGER) AS "yr:posted:ok", SUM("ledger"."amount") AS "sum:amount:ok" FROM "public"."ledger" "ledger" WHERE "ledger"."kind" = 'premium' GROUP BY 1, 2 HAVING (COUNT(1) > 0)

-- In the manner of Power BI
select "_"."channel", "_"."a0" from (select "rows"."channel" as "channel", sum(cast("rows"."amount" as decimal)) as "a0" from (select "_"."channel", "_"."amount" from "public"."ledger" "_" where "_"."kind" = 'premium') "rows" group by "channel") "_" where not "_"."a0" is null limit 1000001
