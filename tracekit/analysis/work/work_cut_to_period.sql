-- With --start or --end, the work that reaches into the period, by name and shape. Without, there are no rows.

SELECT
    input, rank, device, kind = 'kernel' AS is_kernel, if(is_kernel, name, NULL) AS name,
    internal.shape_list(grid_x, grid_y, grid_z) AS grid, internal.shape_list(block_x, block_y, block_z) AS block,
    count(*) AS calls, sum(end_ns - start_ns) AS clipped_ns, sum(duration_ns) AS unclipped_ns
FROM internal.clipped_work
GROUP BY ALL

-- Without period:
CREATE TABLE internal.work_cut_to_period (
    input VARCHAR, rank BIGINT, device INTEGER, is_kernel BOOLEAN, name VARCHAR, grid BIGINT[], block BIGINT[],
    calls BIGINT, clipped_ns HUGEINT, unclipped_ns HUGEINT
)
