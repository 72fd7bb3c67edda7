-- The launch leaves cores without a work-group, or gives each too few threads to hide any wait. Launches that run
-- side by side may fill the device together, which idle EUs rule out.
--
-- Evidence: It launches {group_count|work-group|work-groups}[ of {group_size|thread|threads}][ on {core_count}
--   cores][is_unfilled?, so {eu_idle_pct} of the EUs' time is idle][is_thin?, too few to keep busy while some wait].
-- Advice: Split the work among more threads and work-groups, or batch several launches into one.

SELECT
    *, coalesce(unfilled_ns >= total_ns / 5 AND coalesce(eu_idle_pct >= 15, true), false)
        OR (core_count IS NULL AND group_count <= 64 AND eu_idle_pct >= 50 AND NOT is_short) AS is_unfilled,
    -- Where the wait is for loads, `memory_latency` says more.
    is_unfilled IS NOT true AND has_few_threads AND knows_limits AND coalesce(load_wait < 0.7, true)
        AND stalled >= 0.4 AND NOT (at_roof OR is_pipelined OR is_short) AND coalesce(load_wait + dependency_wait >= 0.5, true) AS is_thin,
    if(
        is_unfilled,
        least(coalesce(nullif(unfilled_ns, 0) / total_ns, eu_idle_pct / 100), 1 - coalesce(memory_load, 0)),
        least(stalled, headroom)
    ) AS gain
FROM facts
WHERE is_unfilled OR is_thin
