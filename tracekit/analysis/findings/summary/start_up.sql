-- The time before the first steady step: imports, compilation, tuning and warm-up.
--
-- Finding: start-up
-- Outside: it comes before the steps
-- Only with: all names
-- Evidence: Start-up takes the first {time_ns} of [is_one?the recording][are_several?each run on average], which is as long as
--   {step_count} steps.[is_divided? The {gpu} gets its first work after {host_ns}.]
-- Advice: This is paid once, so it matters only for short runs.[is_on_host? Most of it passes on the host, in imports,
--   loading or compiling, of which only the driver's calls are recorded.][is_on_device? Caching compiled and tuned kernels helps most.]
-- Command: [is_on_host?api][is_on_device?summary][ --start {began}] --end {first_start}

SELECT
    * EXCLUDE (step_ns), time_ns / nullif(step_ns, 0) AS step_count, NOT is_one AS are_several,
    host_ns > time_ns / 2 AS is_on_host, NOT is_on_host AS is_on_device, is_on_host AND host_ns < 0.99 * time_ns AS is_divided
FROM (
    SELECT
        avg(duration_ns) AS time_ns, avg(host_ns) AS host_ns, count(*) = 1 AS is_one, min(end_ns) || 'ns' AS first_start,
        CASE WHEN min(run) > 0 THEN min(end_ns - duration_ns) || 'ns' END AS began
    FROM internal.start_ups
), (SELECT step_ns FROM whole)
WHERE step_count >= 2
