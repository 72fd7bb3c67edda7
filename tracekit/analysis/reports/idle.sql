-- Why was each device idle: the host was late, the host was waiting, or launch gaps? `--by gap` lists the 100 longest.
--
-- device: The device.
-- gap (by gap): The gap's place among the longest.
-- cause: `host late`: the host was outside the driver and had not yet launched the next work. `host waiting`: it was
--   in a call that synchronises, copies, allocates or compiles. `launch gaps`: the gap is under 30 µs, or went on
--   launching. `unknown`: the launch was not recorded, or something else held the work back. `tracekit`: the recorder
--   paused the program, or recording was off. `filtered`: work ran that --kernel or --range leaves out.
-- gaps: How many gaps.
-- idle_ns: The sum of their lengths.
-- share_pct: Its share of the device's idle time.
-- longest_ns: The longest gap.
-- longest_start_ns: When that gap began.
-- host_activity: The innermost call or range of the launching process that covers at least half of that gap.
-- host_site (if known): The function and line of your Python code in which the launching thread spent most of that gap.
-- next_work (wide): The work that ended that gap.
-- next_site (if known): The line of your code that launched that work.
-- cause_note: Why a cause is unknown, or may be the filters.
-- If empty: no gaps: the devices were never idle between their first work and their last, or no selected work has
--   times; tracekit record gives a timeline
-- Note filtered: in the gaps whose cause is filtered, work ran that --kernel or --range leaves out
-- Note no_launch_call: a cause is unknown where the input lacks the call that launched the next work; tracekit record
--   keeps them
-- Note held_back: a cause is unknown where work was launched but started much later: it may have waited for an event,
--   another process or a compiler

WITH gaps AS (
    SELECT *, end_ns - start_ns AS ns FROM internal.idle_gaps
), causes AS MATERIALIZED (
    SELECT
        device, cause, sum(gaps)::BIGINT AS gaps, sum(idle_ns)::BIGINT AS idle_ns,
        max({'ns': ns, 'earliness': -start_ns, 'next_id': next_id, 'thread': thread, 'site': site},
            CASE WHEN list_contains($by, 'gap') THEN 100 ELSE 1 END) AS longest
    FROM gaps
    GROUP BY device, cause
), listed AS MATERIALIZED (
    SELECT *, -earliness AS start_ns, row_number() OVER (ORDER BY ns DESC, earliness DESC, device) AS gap
    FROM (
        SELECT * EXCLUDE (longest), unnest(longest, recursive := true)
        FROM (SELECT *, sum(idle_ns) OVER (PARTITION BY device) AS device_idle_ns FROM causes)
    )
    QUALIFY gap <= 100 OR NOT list_contains($by, 'gap')
), activities AS (
    SELECT gap, first(e.name ORDER BY e.track <> g.thread, e.duration_ns, e.id DESC) AS host_activity
    FROM listed g
    JOIN internal.tracks t ON t.id = g.thread
    JOIN internal.id_scopes r ON r.part = t.part
    JOIN (FROM internal.events JOIN internal.id_scopes USING (part)) e ON e.id_scope = r.id_scope AND e.pid IS NOT DISTINCT FROM t.pid
    WHERE e.kind IN ('api', 'range') AND e.device IS NULL AND e.duration_ns >= 15_000 AND e.start_ns IS NOT NULL
        AND least(e.start_ns + e.duration_ns, g.start_ns + ns) - greatest(e.start_ns, g.start_ns) >= ns / 2
    GROUP BY gap
), longest_gaps AS (
    SELECT gap AS key, thread, site, start_ns, start_ns + ns AS end_ns FROM listed
), shown AS (
    SELECT * REPLACE (
        CASE WHEN list_contains($by, 'gap') THEN 1 ELSE gaps END AS gaps,
        CASE WHEN list_contains($by, 'gap') THEN ns ELSE idle_ns END AS idle_ns
    )
    FROM listed
), explained AS (
    SELECT
        device, gap, cause, gaps, idle_ns, 100 * (idle_ns / device_idle_ns) AS share_pct,
        ns AS longest_ns, g.start_ns AS longest_start_ns, host_activity, host_site, e.name AS next_work, next_site,
        CASE
            WHEN cause = 'filtered' THEN @filtered
            WHEN cause <> 'unknown' THEN NULL
            WHEN thread IS NULL AND e.queued_ns IS NULL THEN @no_launch_call
            ELSE @held_back
        END AS cause_note
    FROM shown g LEFT JOIN activities USING (gap) LEFT JOIN internal.gap_sites(longest_gaps) s ON s.key = gap
    JOIN stored.events e ON e.id = next_id
)
FROM (
    FROM explained
    UNION ALL BY NAME
    SELECT device, 'unknown' AS cause, internal.filtered_export_note('idle time') AS cause_note
    FROM internal.partial_devices SEMI JOIN internal.selected_devices USING (device)
)
ORDER BY CASE WHEN list_contains($by, 'gap') THEN gap END, device, idle_ns DESC, cause
