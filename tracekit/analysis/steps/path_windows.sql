-- For each run, the steps whose critical path is traced. A run with no steps is one step, up to its millionth launch.

CREATE TABLE internal.path_windows AS
WITH stepped AS (
    SELECT DISTINCT run FROM internal.step_windows
), unstepped AS NOT MATERIALIZED (
    FROM internal.clipped_work ANTI JOIN stepped USING (run) ANTI JOIN internal.partial_devices USING (device)
    WHERE device IS NOT NULL AND (SELECT count(*) FROM stepped) < (SELECT count(DISTINCT run) FROM internal.inputs)
)
SELECT *, true AS is_step FROM internal.step_windows
UNION ALL
SELECT run, device, min(start_ns), max(end_ns), false
FROM (
    SELECT run, device, start_ns, end_ns FROM unstepped
    QUALIFY device = min(device) OVER (PARTITION BY run)
        AND row_number() OVER (PARTITION BY run, device ORDER BY start_ns) <= 1_000_000
)
GROUP BY run, device
HAVING max(end_ns) > min(start_ns)
