-- The work on the selected devices that has possible times and starts in a slice of time, clipped to --start and --end.
-- What is unknown is -1. A join would lose the order in which the work is stored, which often spares a sort.

WITH chosen AS NOT MATERIALIZED (FROM internal.events_on_selected_devices WHERE start_ns BETWEEN $first_ns AND $last_ns)
SELECT
    coalesce(track, -1) AS track, id, internal.within_period(start_ns) AS start_ns,
    internal.within_period(start_ns + duration_ns) AS end_ns, duration_ns, hash(name) AS name_key, coalesce(bytes, -1) AS bytes,
    is_selected, kind = 'kernel' AS is_kernel, direction IS NOT DISTINCT FROM 'd2h' AS reads
FROM internal.work_with_valid_times(chosen)
WHERE timed AND status IS DISTINCT FROM 'impossible'
