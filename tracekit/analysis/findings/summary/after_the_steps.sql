-- The device did much work after the last step, which the other findings leave out.
--
-- Finding: after the steps
-- Outside: this work is in no step
-- Only with: steps
-- Evidence: After the last step, the {gpu} runs {launches|more launch|more launches} over {time_ns}[are_several?, on average].
-- Advice: If that part matters, summarize it on its own.
-- Command: summary --start {first_start}

SELECT
    avg(duration_ns) AS time_ns, round(avg(launches))::BIGINT AS launches, count(*) > 1 AS are_several,
    min(start_ns) FILTER (is_of_last_run) || 'ns' AS first_start
FROM (
    SELECT *, run = max(run) OVER () AS is_of_last_run FROM internal.selected_steps WHERE reason = 'after'
), whole
WHERE NOT internal.filters_steady()
HAVING sum(duration_ns) > 0.05 * any_value(whole_ns)
