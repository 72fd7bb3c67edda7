-- The selected device work that has possible times, clipped to --start and --end. `class` is compute, communication
-- or transfer. `start_ns` and `end_ns` are clipped, and `duration_ns` is the whole.

-- Each name is matched once. The HAVING on an aggregate keeps the match from being pushed down to every launch.
WITH collectives AS (
    SELECT name FROM stored.events WHERE kind = 'kernel' GROUP BY name HAVING internal.is_collective(any_value(name))
)
SELECT
    * EXCLUDE (start_ns, timed),
    CASE
        WHEN kind <> 'kernel' THEN 'transfer'
        WHEN name IN (FROM collectives) THEN 'communication'
        ELSE 'compute'
    END AS class,
    greatest(start_ns, internal.period_start()) AS start_ns,
    least(start_ns + duration_ns, internal.period_end()) AS end_ns
FROM internal.judged_work e
WHERE timed
