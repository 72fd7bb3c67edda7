-- The work that has valid times on some tracks, before filters; see `Launches`. `place` is that of its track among them.
-- A join loses the order in which the work is stored, which often spares a sort. So only many tracks are joined.

WITH listed AS MATERIALIZED (
    SELECT unnest(tracks) AS track, (generate_subscripts(tracks, 1) - 1)::INTEGER AS place FROM (SELECT $many::BIGINT[] AS tracks)
), own AS NOT MATERIALIZED (
    SELECT *, list_position($few::BIGINT[], track) - 1 AS place FROM stored.events WHERE $few IS NOT NULL AND place IS NOT NULL
    UNION ALL
    SELECT e.*, place FROM stored.events e JOIN listed USING (track) WHERE $few IS NULL
)
SELECT COLUMNS(lambda c: $by_call OR c <> 'issued_ns')
FROM (
    SELECT
        place, hash(kind, name) AS name_key, hash(name_key, grid_x, grid_y, grid_z, bytes) AS shape_key, start_ns,
        start_ns + duration_ns AS end_ns, coalesce(queued_ns, start_ns) AS issued_ns,
        coalesce(correlation, $none) AS correlation, kind = 'kernel' AS is_kernel,
        direction IS NOT DISTINCT FROM 'h2d' AS uploads, direction IS NOT DISTINCT FROM 'd2h' AS downloads
    FROM internal.work_with_valid_times(own)
    WHERE timed AND status IS DISTINCT FROM 'impossible'
)
