-- The work on the selected devices that has possible times and starts in a slice of time, clipped to --start and --end.
-- A `lane` stands for a run and a device, and `bytes` is -1 where it is unknown.

WITH chosen AS NOT MATERIALIZED (FROM internal.events_on_selected_devices WHERE start_ns BETWEEN $first_ns AND $last_ns)
SELECT
    (coalesce(run, -1)::BIGINT << 32) + coalesce(device, -1) + 1 AS lane, id, internal.within_period(start_ns) AS start_ns,
    internal.within_period(start_ns + duration_ns) AS end_ns, duration_ns, hash(name) AS name_key, coalesce(bytes, -1) AS bytes,
    is_selected, kind = 'kernel' AS is_kernel, (name IN (FROM internal.collective_names)) IS true AS is_collective,
    direction IS NOT DISTINCT FROM 'd2h' AS reads
FROM internal.work_with_valid_times(chosen)
WHERE timed
