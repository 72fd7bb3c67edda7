-- The selected measurements of kernels that no timeline has, so that no launch counts twice.

SELECT DISTINCT id AS figure, name, input, rank, device, device_name, grid, block, calls, total_ns
FROM internal.selected_figures
WHERE internal.plain_name(name) NOT IN (
    SELECT internal.plain_name(name)
    FROM (SELECT DISTINCT name FROM stored.events WHERE kind = 'kernel' AND EXISTS (FROM stored.figures))
    WHERE name IS NOT NULL
)
