-- For each run that has steps, those whose critical path is traced: the steps of its first device, from the middle of the
-- run, as many as hold about 100,000 launches on all devices.

CREATE TABLE internal.step_windows AS
WITH sizes AS (
    SELECT run, min(device) AS device, sum(launches) AS launches
    FROM (SELECT run, device, avg(launches) AS launches FROM internal.summarized_steps GROUP BY ALL)
    GROUP BY run
)
SELECT run, device, start_ns, end_ns
FROM internal.summarized_steps JOIN (SELECT run, device, greatest(1, 50_000 // launches) AS half FROM sizes) USING (run, device)
WINDOW own AS (PARTITION BY run)
QUALIFY abs(row_number() OVER (own ORDER BY step) - (count(*) OVER own + 1) // 2) <= half
