-- The work on some `tracks` that has valid times, before filters; see `Launches`.

WITH own AS NOT MATERIALIZED (
    FROM stored.events WHERE track IN $tracks AND status IS DISTINCT FROM 'impossible'
), own_calls AS NOT MATERIALIZED (
    FROM internal.correlated_calls
    WHERE $by_call AND id_scope IN (SELECT id_scope FROM internal.id_scopes WHERE part IN $parts)
)
SELECT COLUMNS(lambda c: $by_call OR c NOT IN ('track', 'issued_ns'))
FROM (
    SELECT
        hash(kind, name) AS name_key, hash(name_key, grid_x, grid_y, grid_z, bytes) AS shape_key, w.track, start_ns,
        start_ns + duration_ns AS end_ns, coalesce(called_ns, queued_ns, start_ns) AS issued_ns,
        coalesce(correlation, 0) AS correlation, kind = 'kernel' AS is_kernel,
        direction IS NOT DISTINCT FROM 'h2d' AS uploads, direction IS NOT DISTINCT FROM 'd2h' AS downloads
    FROM internal.work_with_valid_times(own) w
    JOIN internal.id_scopes USING (part)
    LEFT JOIN internal.launch_calls_among(own_calls) USING (id_scope, correlation)
    WHERE timed
)
