-- Steps with other launches than the steady ones take much of the run. `slow steps` has those that are also slow.
--
-- Finding: unusual steps
-- Outside: these steps are not steady
-- Only with: steps
-- Evidence: {step_count} of the steps launch other work than the steady ones, as in an evaluation, and take {time_ns}.
-- Advice: If that work matters, summarize a stretch of it with --start and --end, or do it less often.
-- Command: steps --sort reason

SELECT count(*) AS step_count, sum(longest_ns) AS time_ns
FROM (
    SELECT max(duration_ns) AS longest_ns, sum(duration_ns) AS devices_ns
    FROM internal.selected_steps
    WHERE reason = 'different' AND NOT is_slow AND NOT internal.filters_steady()
    GROUP BY run, step
), whole
HAVING sum(devices_ns) > 0.1 * any_value(whole_ns)
