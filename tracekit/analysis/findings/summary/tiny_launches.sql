-- Many kernels are so short that launching them costs as much as running them.
--
-- Finding: tiny launches
-- Evidence: {launch_count} {kernels} of under {tiny_ns} {take} {cost}[has_gaps?, with the launch gaps before {them}].
-- Advice: Fuse or batch these kernels, so that each launch does more.[ If the host launches them one by one,
--   {replay}.][is_opencl? If the host waits for each, enqueue many before it waits.]
-- Command: launches[stepped? --steady]

SELECT *, running_ns + before_ns AS time_ns, before_ns > 0 AS has_gaps,
    if(launch_count = 1, 'kernel', 'kernels') AS kernels, if(launch_count = 1, 'takes', 'take') AS take,
    if(launch_count = 1, 'it', 'them') AS them
FROM
    (
        SELECT ceil(launches / if(mixed, 1, greatest(device_steps, 1))) AS launch_count, internal.tiny_launch_ns() AS tiny_ns, running_ns
        FROM tiny, whole
    ),
    (SELECT coalesce(sum(time_ns), 0) AS before_ns FROM gap_totals WHERE before_tiny)
