-- The ids of the events that --range selects: those that start within a named range, and the device work that they
-- launched. A range on the host covers its whole process, since a framework launches from its worker threads too.

CREATE TABLE internal.ids_in_ranges AS
WITH placed AS (
    SELECT
        id, id_scope, kind, correlation, start_ns, device,
        CASE WHEN device IS NULL THEN pid ELSE track END AS place
    FROM internal.events JOIN internal.id_scopes USING (part)
), spans AS (
    SELECT
        id_scope, device, CASE WHEN device IS NULL THEN pid ELSE track END AS place, start_ns,
        -- A range that was never closed reaches to the end.
        max(coalesce(start_ns + duration_ns + (duration_ns = 0)::INT, 9223372036854775807))
            OVER (PARTITION BY id_scope, device, place ORDER BY start_ns) AS reach_ns
    FROM internal.named_ranges JOIN internal.id_scopes USING (part)
    WHERE status IS DISTINCT FROM 'impossible'
), inside AS MATERIALIZED (
    SELECT e.*
    FROM placed e
    ASOF JOIN spans s
        ON e.id_scope = s.id_scope AND e.device IS NOT DISTINCT FROM s.device AND e.place IS NOT DISTINCT FROM s.place
        AND e.start_ns >= s.start_ns
    WHERE e.start_ns < s.reach_ns
), calls_inside AS (
    FROM internal.correlated_calls SEMI JOIN (FROM inside WHERE kind = 'api') USING (id_scope, correlation)
)
SELECT id FROM inside
UNION
SELECT e.id
FROM placed e
SEMI JOIN internal.launch_calls_among(calls_inside) c USING (id_scope, correlation)
WHERE e.device IS NOT NULL
