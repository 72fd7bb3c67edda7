-- How busy was each device, in compute, communication and both at once?
--
-- device: The device.
-- device_name (if it varies): The device's model.
-- rank (if it varies): The lowest rank that used it.
-- span_ns: From its first work to its last.
-- busy_ns: Time in which any kernel, copy or fill ran.
-- busy_pct: That time's share of the span.
-- compute_ns: Time in which a kernel other than a collective ran.
-- communication_ns: Time in which a collective kernel ran.
-- overlap_ns: Time in which both ran.
-- transfer_ns (wide): Time in which a copy or fill ran.
-- idle_ns: The rest of the span.
-- times_note: Whether work was left out for its times.
-- If empty: no device work with times: the inputs hold only totals or samples, or the filters select none;
--   tracekit record gives a timeline

WITH spans AS (
    SELECT device, max(end_ns) - min(start_ns) AS span_ns, count(DISTINCT class) AS classes,
        bool_or(class = 'communication') AS communicates
    FROM internal.work
    GROUP BY device
), measures(class, measure) AS (
    VALUES
        ('compute', 0), ('communication', 0), ('transfer', 0), ('compute', 1), ('communication', 2), ('transfer', 3),
        ('compute', 4), ('communication', 4)
), intervals AS (
    -- One sort finds every union. Those that must equal another are spared.
    SELECT device::BIGINT * 5 + measure AS key, start_ns, end_ns
    FROM internal.work JOIN measures USING (class) JOIN spans USING (device)
    WHERE (measure <> 0 OR classes > 1) AND (measure <> 4 OR communicates)
), unions AS (
    SELECT key // 5 AS device, key % 5 AS measure, sum(end_ns - start_ns)::BIGINT AS ns
    FROM internal.merged(intervals)
    GROUP BY key
), times AS (
    SELECT
        device, span_ns, coalesce(max(ns), 0) AS busy_ns,
        coalesce(max(ns) FILTER (measure = 1), 0) AS compute_ns,
        coalesce(max(ns) FILTER (measure = 2), 0) AS communication_ns,
        coalesce(max(ns) FILTER (measure = 3), 0) AS transfer_ns,
        max(ns) FILTER (measure = 4) AS kernel_ns
    FROM spans LEFT JOIN unions USING (device)
    GROUP BY device, span_ns
)
SELECT
    device, d.name AS device_name, d.rank, span_ns, busy_ns, 100 * (busy_ns / nullif(span_ns, 0)) AS busy_pct,
    compute_ns, communication_ns, coalesce(compute_ns + communication_ns - kernel_ns, 0) AS overlap_ns,
    transfer_ns, span_ns - busy_ns AS idle_ns,
    CASE WHEN device IN (SELECT device FROM internal.judged_work WHERE NOT timed) THEN
        'work that is unfinished, or whose times are impossible or far from all the rest, is left out'
    END AS times_note
FROM times LEFT JOIN internal.devices d USING (device)
ORDER BY device
