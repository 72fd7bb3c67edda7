-- `fitted_launches` with the columns of `launch_groups`. The fit knows names and shapes only by their keys, so they
-- come from its examples.

CREATE TABLE internal.fitted_launch_groups AS
SELECT name, track, grid_x, grid_y, grid_z, block_x, block_y, block_z, step, calls, total_ns
FROM internal.fitted_launches
JOIN (
    SELECT DISTINCT
        name, grid_x, grid_y, grid_z, block_x, block_y, block_z,
        internal.launch_cell(kind, name, grid_x, grid_y, grid_z, block_x, block_y, block_z, NULL) AS cell
    FROM stored.events
    WHERE kind = 'kernel' AND start_ns IN (SELECT example_ns FROM internal.fitted_launches)
) ON name_key = cell.name_key AND shape_key = cell.shape_key
