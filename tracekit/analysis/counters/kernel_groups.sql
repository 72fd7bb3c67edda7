-- The selected kernels in small groups: a timeline's launches by `cell`, and other measurements by `figure`.

SELECT
    g.name, t.input, t.rank, t.device, d.name AS device_name,
    internal.shape_list(grid_x, grid_y, grid_z) AS grid, internal.shape_list(block_x, block_y, block_z) AS block,
    internal.launch_cell('kernel', g.name, grid_x, grid_y, grid_z, block_x, block_y, block_z, step) AS cell, calls, total_ns
FROM internal.launch_groups g
LEFT JOIN internal.tracks t ON t.id = g.track
LEFT JOIN internal.devices d USING (device)
UNION ALL BY NAME
FROM internal.untimed_kernels
