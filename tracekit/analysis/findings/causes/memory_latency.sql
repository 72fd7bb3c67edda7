-- Loads are what the threads wait for most, and no level of memory is full.
--
-- Evidence: Loads from global memory are {wait_pct} of its threads' waiting, while [device memory runs at
--   {memory_pct} of its peak bandwidth][lacks_memory_peak?it moves {traffic_bytes_per_s}, where another kernel reaches
--   {best_bytes_per_s}].
-- Advice: Keep more loads in flight: [is_narrow?its work-groups of {group_size|thread|threads} leave most lanes empty,
--   so make them larger; ][has_few_threads?launch more threads; ]load several independent values in each thread before using them, or use wider loads.
-- Rank: symptom
-- Waits: load

SELECT
    *, 100 * load_wait AS wait_pct, group_size < lanes / 2 AS is_narrow,
    least(stalled * load_wait, headroom, if(lacks_memory_peak, 1 - share_of_best, 1)) AS gain
FROM facts
WHERE load_wait >= 0.4 AND NOT (at_roof OR is_pipelined OR is_short OR is_queued)
    AND if(lacks_memory_peak, share_of_best <= 0.75, memory_pct IS NOT NULL)
    -- Where the pipes were not watched, an EU that issues often may be feeding a full one.
    AND (knows_limits OR knows_pipes OR stalled >= 0.9)
