-- Each kernel's use of the `hardware_limits` that a counter watches, as a share of their peaks.
--
-- Staged: yes

WITH peaks AS (
    SELECT key, p.name, avg(value) AS rate
    FROM (SELECT DISTINCT key, device, device_name FROM internal.keyed_kernels) k
    JOIN internal.device_peaks p ON (p.device, p.device_name) IS NOT DISTINCT FROM (k.device, k.device_name)
    WHERE p.name IN ('memory', 'l3', 'local_memory')
    GROUP BY ALL
), traffic AS (
    SELECT key, peak AS name, 100 * sum(value) / any_value(rate * ns) AS use_pct, 100 * sum(error) / any_value(rate * ns) AS error
    FROM internal.keyed_counters JOIN internal.demand_counters d USING (counter)
    JOIN (SELECT key, name AS peak, rate FROM peaks) USING (key, peak)
    JOIN (SELECT key, nullif(sum(total_ns), 0) AS ns FROM internal.keyed_kernels GROUP BY key) USING (key)
    GROUP BY key, peak, halves
    -- Far above its peak, either the count or the peak is wrong.
    HAVING (NOT halves OR count(value) = 2) AND use_pct < 125
)
FROM (
    SELECT key, name, value AS use_pct, error, 1 AS choice FROM internal.keyed_counters JOIN internal.hardware_limits USING (counter)
    UNION ALL
    SELECT *, 2 FROM traffic
)
WHERE use_pct IS NOT NULL
QUALIFY choice = min(choice) OVER (PARTITION BY key, name)

-- Without measurements or main fit or limits fit:
SELECT key, NULL::VARCHAR AS name, NULL::DOUBLE AS use_pct, NULL::DOUBLE AS error, 1 AS choice FROM internal.keyed_kernels WHERE false
