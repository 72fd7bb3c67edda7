-- The rows of `explained_gaps` for some rows of `swept_gaps`. `new_rows` has the examined ones, with the host's times.
-- The call that launched the next work divides a gap. Before the call, its thread was held up in the driver (host
-- waiting), in other driver calls (launch gaps) or elsewhere (host late). After it, the work was on its way (launch gaps).
-- The largest part names the whole gap. A launch call that lasts over a millisecond holds the host up too, as when it
-- loads or compiles the kernel.

WITH parts AS (
    SELECT
        *, whole_end_ns - whole_start_ns AS whole_ns, whole_ns - late_ns - held_ns AS launch_ns,
        -- No launch takes this long to arrive, unless the device is a CPU and waits for the system's scheduler.
        CASE WHEN device IN (SELECT device FROM internal.devices WHERE type = 'cpu') THEN 50e6 ELSE 1e6 END AS slowest_ns
    FROM new_rows
), explained AS (
    SELECT
        run, device, start_ns, end_ns, next_id, nullif(thread, -1) AS thread, site, before_tiny, is_filtered, gaps, idle_ns,
        CASE
            WHEN resumed_ns > whole_start_ns THEN 'tracekit'
            WHEN held_ns > greatest(late_ns, launch_ns) THEN 'host waiting'
            WHEN whole_ns < internal.short_gap_ns() THEN 'launch gaps'
            WHEN NOT is_issued THEN 'unknown'
            WHEN late_ns > launch_ns AND late_ns >= internal.short_gap_ns() THEN 'host late'
            WHEN launch_ns > slowest_ns AND thread <> -1 AND in_call_ns > launch_ns / 2 THEN 'host waiting'
            WHEN launch_ns > slowest_ns THEN 'unknown'
            ELSE 'launch gaps'
        END AS cause
    FROM internal.with_last_pause(parts)
    UNION ALL BY NAME
    SELECT * EXCLUDE (sweep, is_examined, whole_start_ns, whole_end_ns), 'launch gaps' AS cause
    FROM internal.swept_gaps
    WHERE rowid BETWEEN $first AND $last AND NOT is_examined
)
SELECT $sweep AS sweep, * EXCLUDE (is_filtered) REPLACE (if(is_filtered, 'filtered', cause) AS cause)
FROM explained
WHERE (device IN (FROM internal.partial_devices)) IS NOT true
