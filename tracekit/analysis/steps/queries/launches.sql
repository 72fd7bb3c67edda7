-- The work that has valid times on some places of `step_queues`, before filters; see `Launches`.

WITH own AS NOT MATERIALIZED (
    SELECT e.*, place FROM stored.events e JOIN internal.step_queues USING (track)
    WHERE place BETWEEN $first AND $last AND status IS DISTINCT FROM 'impossible'
)
SELECT COLUMNS(lambda c: $by_call OR c <> 'issued_ns')
FROM (
    SELECT
        place, hash(kind, name) AS name_key, hash(name_key, grid_x, grid_y, grid_z, bytes) AS shape_key, start_ns,
        start_ns + duration_ns AS end_ns, coalesce(queued_ns, start_ns) AS issued_ns,
        coalesce(correlation, $none) AS correlation, kind = 'kernel' AS is_kernel,
        direction IS NOT DISTINCT FROM 'h2d' AS uploads, direction IS NOT DISTINCT FROM 'd2h' AS downloads
    FROM internal.work_with_valid_times(own)
    WHERE timed
)
