-- Threads wait for the slowest of their work-group, while nothing is full. If nearly all of them wait, a few do the work
-- with most of their lanes empty, which can fill local memory or the issue slots too.
--
-- Evidence: Barriers are {wait_pct} of its threads' waiting, and its EUs issue nothing for {stalled_pct} of their time.
-- Advice: Share the work between two barriers evenly among the threads, use smaller work-groups, or synchronise less
--   often.
-- Waits: barrier

SELECT
    *, 100 * barrier_wait AS wait_pct, 100 * stalled AS stalled_pct,
    at_roof AND limit_name IN ('l1', 'issue') AND barrier_wait >= 0.85 AS is_serial,
    least(stalled * barrier_wait, if(is_serial, 1, headroom)) AS gain
FROM facts
WHERE barrier_wait >= 0.3 AND stalled IS NOT NULL AND (is_serial OR NOT at_roof) AND NOT (is_pipelined OR is_short)
