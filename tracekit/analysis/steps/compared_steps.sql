-- The `slowest_steps`, and the typical ones that they are compared with.

SELECT run, device, step, start_ns, end_ns FROM internal.slowest_steps
UNION
SELECT run, device, typical, typical_start_ns, typical_end_ns FROM internal.slowest_steps
