-- The device was idle while the host was outside the driver.
--
-- Finding: host late
-- Evidence: The {gpu} waits {cost} for the host to launch more work[, mostly {place}]. [several?There are {gaps|such gap|such
--   gaps} in all, of up to {longest_ns}.][single?That is one gap.]
-- Advice: [can_hide?Do that host work while the {gpu} is busy, by loading the next batch ahead or waiting for
--   results later, or make it faster.][too_long?Make that host work faster, or share it among more workers. It takes longer than the {gpu}'s work, so
--   doing it ahead, as in prefetching the next batch, hides only a part.][many?The host takes longer to issue the operations than the {gpu} takes to run them.
--   {fewer_calls}, or give each more work.]
-- Command: [stepped?path][unstepped?idle --by gap]

WITH late AS (
    FROM host_gaps WHERE cause = 'host late'
), activity AS (
    SELECT name LIKE 'before %' AS is_before, name IN (SELECT label FROM internal.site_names) AS is_site, internal.short_text(name) AS name
    FROM internal.path_shares
    WHERE kind = 'host' AND share > 0.5
)
SELECT
    gap_totals.*, gaps = 1 AS single, NOT single AS several,
    -- A framework takes under a millisecond to issue an operation.
    (typical_ns < 1e6 AND gaps > 20 AND time_ns > busy_ns)
        OR if(stepped, typical_ns < greatest(step_ns / 10, 1e6) AND gaps > 4 * device_steps, typical_ns < 1e6 AND gaps > 20) AS many,
    coalesce(upper(replay[1]) || replay[2:] || ', fuse them', 'Fuse them') AS fewer_calls,
    NOT many AND time_ns > 1.5 * busy_ns AS too_long, NOT (many OR too_long) AS can_hide,
    CASE
        WHEN host_site IS NOT NULL THEN concat('in ', host_site, CASE WHEN NOT (is_before OR is_site) THEN ', within ' || activity.name END)
        WHEN NOT is_before THEN 'in ' || activity.name
        ELSE coalesce('before the launch in ' || next_site, activity.name)
    END AS place
FROM gap_totals CROSS JOIN whole LEFT JOIN activity ON true LEFT JOIN internal.gap_sites(late) ON true
WHERE cause = 'host late'
