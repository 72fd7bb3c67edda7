-- A few steps were much slower than the steady ones. A step that is slow on several devices counts once.
--
-- Finding: slow steps
-- Outside: these steps are not steady
-- Only with: all names
-- Evidence: {slow_count} of the steps took much longer than the rest, and lost {time_ns}.[ Step {step} took
--   {slow_ratio} times as long, with {extra_ns} more {where_lost}.]
-- Advice: Look for logging, evaluation, a checkpoint, a recompilation or a data loader that fell behind.
-- Command: [was_idle?idle --by gap --limit 5][ran_longer?path][is_unexplained?steps][ --start {start}][ --end {finish}]

WITH lost AS (
    SELECT max(s.duration_ns - t.duration_ns) AS lost_ns, sum(s.duration_ns - t.duration_ns) AS devices_ns
    FROM internal.selected_steps s JOIN internal.typical_steps t USING (run, device)
    WHERE is_slow AND phase = 'other' AND NOT internal.filters_steady()
    GROUP BY run, s.step
)
SELECT
    totals.*, step, slow_ratio, extra_ns, coalesce('in ' || short_name, 'idle time') AS where_lost,
    was_idle, NOT was_idle AS ran_longer, was_idle IS NULL AS is_unexplained,
    -- A gap shows only together with the work on both sides of it, so the period takes in the neighbouring steps.
    if(was_idle, end_ns - start_ns - lost_ns, 0) AS margin_ns,
    (start_ns - least(margin_ns, start_ns)) || 'ns' AS start, (end_ns + margin_ns) || 'ns' AS finish
FROM (
    SELECT count(*) AS slow_count, sum(lost_ns) AS time_ns, sum(devices_ns) AS weight_ns, count(*) >= 3 AS recurs
    FROM lost
    HAVING count(*) > 0
) totals
LEFT JOIN (
    FROM internal.slow_steps SEMI JOIN (FROM internal.selected_steps WHERE phase = 'other') USING (run, device, step)
    ORDER BY lost_ns DESC LIMIT 1
) ON true
