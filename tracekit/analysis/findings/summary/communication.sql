-- Collectives ran with no compute beside them.
--
-- Finding: communication
-- Evidence: Collectives run for {cost} with no [filtered?selected ]compute beside them. Compute hides {hidden_pct} of
--   their time.
-- Advice: Start collectives earlier so that compute hides them, or send fewer bytes.
-- Command: utilization[stepped? --steady]

SELECT sum(kernel_ns - compute_ns) AS time_ns, 100 * (1 - time_ns / nullif(sum(communication_ns), 0)) AS hidden_pct FROM spans
