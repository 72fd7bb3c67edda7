-- Kernels ran while a GPU was held back. They could gain no more than the share by which its clock fell.
--
-- Finding: throttling
-- Only with: throttling
-- Evidence: The GPU is held back during {held_pct} of the time (reason: {reason}).[ Its clock falls from
--   {highest_count} to {clock_count} MHz, which costs up to {cost}.][no_clock? Its clock was not read, so the cost is
--   unknown.]
-- Advice: Check the GPU's power limit, cooling and clock settings.
-- Command: throttling

WITH periods AS (
    SELECT device AS key, start_ns, end_ns FROM internal.summarized_periods WHERE end_ns IS NOT NULL
), throttled AS (
    SELECT *, device AS key, start_ns + duration_ns AS end_ns FROM internal.throttled_periods
), within AS (
    SELECT *, kernel_ns * if(key IN (SELECT key FROM periods), overlap_ns / duration_ns, 1) AS held_ns
    FROM internal.with_overlap(throttled, periods)
)
SELECT
    reason, sum(held_ns * (1 - frequency_mhz / nullif(highest_frequency_mhz, 0))) AS time_ns, time_ns IS NULL AS no_clock,
    100 * sum(held_ns) / nullif(any_value(whole_ns), 0) AS held_pct, max(highest_frequency_mhz) AS highest_count,
    weighted_avg(frequency_mhz, held_ns) AS clock_count
FROM within, whole
GROUP BY reason
HAVING held_pct >= 1
ORDER BY time_ns DESC NULLS LAST, held_pct DESC, reason
LIMIT 1
