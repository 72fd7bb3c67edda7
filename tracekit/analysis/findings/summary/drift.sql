-- The steady steps get slower as the run goes on.
--
-- Finding: drift
-- Only with: all names
-- Evidence: Steps slow down from {early_ns} early in the run to {late_ns} late in it.
-- Advice: Look for something that grows, such as a sequence, a cache or a list, or for a GPU that heats up.
-- Command: steps

SELECT sum(lost_ns) AS time_ns, avg(early_ns) AS early_ns, avg(late_ns) AS late_ns
FROM internal.step_drift
WHERE late_ns > early_ns
HAVING count(*) > 0
