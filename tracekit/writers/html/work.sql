-- The share of each bin's recorded time in which a device ran each class of work. Time between runs or steady periods,
-- and tracekit's own pauses, are not recorded time. A bin that has none has no row.

WITH chosen AS NOT MATERIALIZED (
    FROM internal.clipped_work ANTI JOIN internal.partial_devices USING (device) WHERE list_contains($devices, device)
), intervals AS (
    SELECT {'device': device, 'kind': class} AS key, start_ns, end_ns FROM chosen
    UNION ALL
    SELECT
        {'device': device, 'kind': 'span'}, coalesce(period_start_ns, min(start_ns)),
        coalesce(period_start_ns + period_ns, max(end_ns))
    FROM chosen
    GROUP BY run, device, period_start_ns, period_ns
    UNION ALL
    SELECT {'device': device, 'kind': 'pause'}, start_ns, end_ns FROM internal.idle_gaps WHERE cause = 'tracekit'
), pieces AS (
    SELECT
        key.device, key.kind, greatest(start_ns, $start_ns) - $start_ns AS from_ns, least(end_ns, $end_ns) - $start_ns AS to_ns,
        unnest(range(from_ns // $bin_ns, (to_ns - 1) // $bin_ns + 1)) AS bin
    FROM internal.interval_union(intervals)
), binned AS MATERIALIZED (
    SELECT device, kind, bin, sum(least(to_ns, (bin + 1) * $bin_ns) - greatest(from_ns, bin * $bin_ns)) AS ns
    FROM pieces
    GROUP BY ALL
), recorded AS (
    SELECT device, bin, sum(if(kind = 'span', ns, -ns)) AS recorded_ns FROM binned WHERE kind IN ('span', 'pause') GROUP BY ALL
)
SELECT device, kind AS series, bin, least(100 * coalesce(ns, 0) / recorded_ns, 100) AS value
FROM recorded
JOIN (SELECT DISTINCT device, kind FROM binned WHERE kind NOT IN ('span', 'pause')) USING (device)
LEFT JOIN binned USING (device, kind, bin)
WHERE recorded_ns > 0
