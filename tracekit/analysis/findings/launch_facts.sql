-- What the sizes and durations of each kernel's launches tell. `ramp_ns` is the time in which the device fills and drains,
-- and `unfilled_ns` the part of the rest for which cores have no work-group. Sizes are those that leave most
-- unfilled, if that is a fifth of the time, and otherwise those that take most time.
--
-- Staged: yes

WITH cores AS (
    SELECT device, map {
        'compute_units': coalesce(p.compute_units, d.compute_units),
        -- Intel calls each EU a compute unit, and has up to 16 in a core.
        'units_per_core': coalesce(p.units_per_core, if(d.vendor ILIKE '%intel%' AND d.type IS DISTINCT FROM 'cpu', 16, 1))
    } AS peaks
    FROM internal.devices d
    LEFT JOIN (
        SELECT device, max(value) FILTER (name = 'compute_units') AS compute_units, max(value) FILTER (name = 'units_per_core') AS units_per_core
        FROM internal.device_peaks
        GROUP BY device
    ) p USING (device)
), builds AS (
    -- Of a name's several builds, only what holds for all.
    SELECT name, if(min(simd_width) = max(simd_width), min(simd_width), NULL) AS simd_width, min(spill_bytes) AS spill_bytes
    FROM stored.builds
    GROUP BY name
), shapes AS (
    SELECT
        key, calls, total_ns, simd_width, spill_bytes, list_product(grid) AS group_count, list_product(block) AS group_size,
        peaks['compute_units'] / peaks['units_per_core'] AS core_count,
        -- Even an empty kernel takes one to two microseconds.
        if(total_ns IS NOT NULL, least(total_ns, 2000 * calls), NULL) AS ramp_ns,
        1 - internal.device_fill_share(grid, block, peaks) AS unfilled
    FROM internal.keyed_kernels LEFT JOIN cores USING (device) LEFT JOIN builds USING (name)
)
SELECT
    key, sum(calls)::BIGINT AS calls, sum(total_ns)::BIGINT AS total_ns,
    sum(total_ns) / nullif(sum(calls) FILTER (total_ns IS NOT NULL), 0) AS mean_ns,
    -- A hardware thread's work-items. NVIDIA's warp has 32.
    coalesce(max(simd_width), 32) AS lanes, min(spill_bytes) AS spill_bytes,
    sum(calls * group_count * ceil(group_size / coalesce(simd_width, 32))) AS all_hardware_threads,
    sum(ramp_ns) AS ramp_ns, sum((total_ns - ramp_ns) * unfilled) AS unfilled_ns,
    unnest(arg_max(
        {'group_count': group_count, 'group_size': group_size, 'core_count': core_count},
        (coalesce(total_ns * if(is_often_unfilled, unfilled, 1), 0), coalesce(group_count, 0))
    ))
FROM (
    SELECT *, sum((total_ns - ramp_ns) * unfilled) OVER own >= sum(total_ns) OVER own / 5 AS is_often_unfilled
    FROM shapes
    WINDOW own AS (PARTITION BY key)
)
GROUP BY key
