-- The 10 steps that lost the most time among the much slower ones. Each has the `typical` step of its run and device.

CREATE TABLE internal.slowest_steps AS
SELECT
    s.*, s.duration_ns - t.duration_ns AS lost_ns, s.duration_ns / nullif(t.duration_ns, 0) AS slow_ratio, t.step AS typical,
    t.start_ns AS typical_start_ns, t.end_ns AS typical_end_ns
FROM internal.selected_steps s JOIN internal.typical_steps t USING (run, device)
WHERE is_slow AND lost_ns > 0
ORDER BY lost_ns DESC, run, device, s.step
LIMIT 10
