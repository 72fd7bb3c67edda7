-- The `slowest_steps`, each with what took longest beyond the typical step: the work that `short_name` gives, or where that
-- is NULL, idle time.

WITH compared AS MATERIALIZED (
    FROM internal.compared_steps
), nearby AS NOT MATERIALIZED (
    FROM internal.events_in_compared_steps
), work AS MATERIALIZED (
    SELECT {'run': run, 'device': device, 'step': step} AS key, name, w.start_ns, least(w.start_ns + duration_ns, c.end_ns) AS end_ns
    FROM internal.work_with_valid_times(nearby) w JOIN compared c USING (run, device)
    WHERE timed AND w.start_ns >= c.start_ns AND w.start_ns < c.end_ns
), times AS MATERIALIZED (
    SELECT unnest(key), coalesce(name, '(unnamed)') AS name, sum(end_ns - start_ns) AS ns FROM work GROUP BY key, work.name
    UNION ALL
    SELECT run, device, step, NULL, c.end_ns - c.start_ns - coalesce(busy_ns, 0)
    FROM compared c
    LEFT JOIN (SELECT unnest(key), sum(end_ns - start_ns) AS busy_ns FROM internal.interval_union(work) GROUP BY key)
        USING (run, device, step)
)
SELECT
    s.run, s.device, s.step, s.start_ns, s.end_ns, lost_ns, slow_ratio, internal.short_text(own.name) AS short_name,
    own.name IS NULL AS was_idle,
    own.ns - coalesce(usual.ns, 0) AS extra_ns
FROM internal.slowest_steps s
JOIN times own USING (run, device, step)
LEFT JOIN times usual ON (usual.run, usual.device, usual.step, usual.name) IS NOT DISTINCT FROM (s.run, s.device, typical, own.name)
QUALIFY 1 = row_number() OVER (PARTITION BY s.run, s.device, s.step ORDER BY extra_ns DESC, own.name)
