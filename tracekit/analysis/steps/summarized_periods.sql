-- The times that the summary is about: the summarized steps, or all time on a device that has none in a run. A device
-- that only copies is left out of a run that has steps.

CREATE TABLE internal.summarized_periods AS
WITH spans AS (
    SELECT run, device, min(start_ns) AS first_ns, max(end_ns) AS last_ns FROM internal.summarized_steps GROUP BY ALL
)
SELECT run, device, greatest(start_ns, first_ns) AS start_ns, least(end_ns, last_ns) AS end_ns
FROM internal.steady_periods JOIN spans USING (run, device)
WHERE start_ns < last_ns AND end_ns > first_ns
UNION ALL
SELECT DISTINCT run, device, -9223372036854775807, NULL FROM internal.tracks ANTI JOIN spans USING (run, device)
WHERE run NOT IN (SELECT run FROM spans) OR id IN (SELECT track FROM internal.working_tracks WHERE has_kernels)
