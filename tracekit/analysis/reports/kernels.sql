-- Which kernels take the time, and were the EUs active, stalled or idle while they ran?
--
-- name: The kernel's full name.
-- calls: Launches.
-- total_ns: The sum of their durations.

SELECT name, count(*) AS calls, sum(duration_ns)::BIGINT AS total_ns FROM kernels GROUP BY ALL ORDER BY total_ns DESC
