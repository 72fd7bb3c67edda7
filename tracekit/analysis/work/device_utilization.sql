-- The rows of `report utilization`.
--
-- Note impossible_times: work that is unfinished, or whose times are impossible or far from all the rest, is left out
-- Note filtered: only the work that --kernel or --range selects counts as busy time

WITH totals AS (
    SELECT device, sum(COLUMNS('^(span|busy|compute|communication|transfer|kernel)_ns$'))::BIGINT FROM internal.busy_times GROUP BY device
), times AS (
    SELECT device, span_ns, is_partial, if(is_partial, NULL, COLUMNS(* EXCLUDE (device, span_ns, is_partial))) AS "\0"
    FROM (
        SELECT
            b.* REPLACE (span_ns - coalesce(paused_ns, 0) AS span_ns), device IN (FROM internal.partial_devices) AS is_partial
        FROM totals b LEFT JOIN internal.paused_times USING (device)
    )
)
SELECT
    device, d.name AS device_name, d.rank, span_ns, busy_ns, 100 * (busy_ns / nullif(span_ns, 0)) AS busy_pct,
    compute_ns, communication_ns, compute_ns + communication_ns - kernel_ns AS overlap_ns,
    transfer_ns, span_ns - busy_ns AS idle_ns,
    CASE
        WHEN is_partial THEN internal.filtered_export_note('busy or idle time')
        WHEN device IN (SELECT device FROM internal.selected_work WHERE NOT timed) THEN @impossible_times
        WHEN internal.filters_names() THEN @filtered
    END AS times_note
FROM times LEFT JOIN internal.devices d USING (device)
