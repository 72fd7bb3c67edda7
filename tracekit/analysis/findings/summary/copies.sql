-- Copies and fills ran with no compute beside them.
--
-- Finding: copies
-- Evidence: Copies and fills run for {cost} with no kernel beside them.[ In all, {calls|of them moves|of them move}
--   {moved_bytes}.]
-- Advice: Copy less, use pinned memory, or copy on a second queue while kernels run.
-- Command: transfers[stepped? --steady]

SELECT
    sum(transfers)::BIGINT AS calls, sum(moved_bytes) AS moved_bytes,
    sum(exposed_transfer_ns) FILTER ((device IN (FROM internal.partial_devices)) IS NOT true) AS time_ns
FROM spans
