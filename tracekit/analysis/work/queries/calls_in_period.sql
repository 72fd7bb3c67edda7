-- The host calls with possible times that may reach into a period. Asking apart for the few long ones lets
-- DuckDB skip most of the file.

WITH calls AS NOT MATERIALIZED (
    SELECT track, start_ns, duration_ns, hash(name) AS name_key FROM stored.events
    WHERE kind = 'api' AND track IS NOT NULL AND status IS DISTINCT FROM 'impossible'
)
FROM calls WHERE start_ns BETWEEN $earlier_ns AND $end_ns AND duration_ns IS NOT NULL
UNION ALL
FROM calls WHERE start_ns < $earlier_ns AND duration_ns > $long_ns
