-- The examined gaps among some rows of `swept_gaps`, each with the call that launched its next work. For the part of a gap
-- before `returned_ns`, it matters what that call's `thread` did.

WITH examined AS MATERIALIZED (
    SELECT g.*, id_scope, correlation, queued_ns
    FROM stored.events e
    JOIN (SELECT * EXCLUDE (sweep, is_examined) FROM internal.swept_gaps WHERE rowid BETWEEN $first AND $last AND is_examined) g
        ON g.next_id = e.id
    JOIN internal.id_scopes USING (part)
    WHERE kind IN ('kernel', 'copy', 'fill')
), gap_calls AS (
    FROM internal.correlated_calls SEMI JOIN examined USING (id_scope, correlation) WHERE end_ns IS NOT NULL
)
SELECT
    examined.* EXCLUDE (id_scope, correlation, queued_ns),
    coalesce(track, -1) AS thread, site, coalesce(called_ns, queued_ns) IS NOT NULL AS is_issued,
    greatest(whole_start_ns, least(coalesce(called_ns, queued_ns), whole_end_ns)) AS issued_ns,
    greatest(whole_start_ns, least(c.returned_ns, whole_end_ns)) AS returned_ns,
    least(c.returned_ns, whole_end_ns) - greatest(called_ns, whole_start_ns) AS in_call_ns
FROM examined LEFT JOIN internal.launch_calls_among(gap_calls) c USING (id_scope, correlation)
