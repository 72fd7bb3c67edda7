-- The selected kernel launches of each track, by name, shape and `step` of duration. Where the fit has counted the
-- same launches, `fitted_launch_groups` takes this view's place, which saves reading them again.

SELECT
    name, track, grid_x, grid_y, grid_z, block_x, block_y, block_z, internal.duration_bucket(duration_ns) AS step,
    count(*) AS calls, sum(duration_ns)::BIGINT AS total_ns
FROM internal.events_without_stray_durations
WHERE kind = 'kernel'
GROUP BY ALL
