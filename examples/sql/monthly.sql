-- Accelerator-hours by team and model in one month. It runs on SQLite 3.38 or later, and on PostgreSQL:
--
--   sqlite3 -readonly -header /var/lib/runhub/history.db < monthly.sql
--   psql "$(cat /etc/runhub/postgres-url)" -f monthly.sql
--
-- Times are in Unix seconds. This is March 2026 in UTC; `date -ud 2026-03-01 +%s` gives another month.
-- Change both numbers before you run it.
WITH month (opens, closes) AS (VALUES (1772323200, 1775001600))
SELECT
    coalesce(labels ->> 'team', '(none)') AS team,
    device AS model,
    -- Only the part of each span that lies in the month counts.
    sum(amount * (
        CASE WHEN ended_at < closes THEN ended_at ELSE closes END -
        CASE WHEN began_at > opens THEN began_at ELSE opens END
    )) / 3600 AS accelerator_hours
FROM runhub_holdings_v1, month
WHERE class = 'Accelerator' AND ended_at > opens AND began_at < closes
GROUP BY 1, 2
ORDER BY 3 DESC;
