-- What the rules in causes/ may use: a row for each key of `keyed_kernels`. A `_wait` is a
-- share of the threads' waiting, a `_load` comes from `kernel_limits`, and `stalled` is a share of the EUs' busy time.
--
-- Staged: yes

WITH counted AS (
    SELECT
        key,
        max(value) FILTER (counter = 'occupancy_limit_pct') AS occupancy_limit_pct,
        max(value) FILTER (counter = 'uncoalesced_pct') AS uncoalesced_pct,
        max(value) FILTER (counter = 'bank_conflict_pct') AS bank_conflict_pct,
        -- The ends of the intervals that give the fewest accesses for an instruction.
        max(value - coalesce(error, 0)) FILTER (counter = 'global_accesses') AS global_accesses,
        max(value - coalesce(error, 0)) FILTER (counter = 'local_accesses') AS local_accesses,
        -- Not the writes to device memory, which can be an earlier kernel's that the cache had held.
        max(value - coalesce(error, 0)) FILTER (counter = 'memory_read_bytes') AS read_bytes,
        nullif(max(value + coalesce(error, 0)) FILTER (counter = 'memory_instructions'), 0) AS memory_instructions
    FROM internal.keyed_counters
    GROUP BY key
), sampled AS (
    SELECT
        key, sum(stalled_samples) / sum(samples) AS sampled_stalled,
        sum(samples) FILTER (reason = 'active') AS issued,
        -- An EU that issues picks one of its threads, so the others show how many it holds, where the sampler sees them.
        if(issued >= 30 AND sum(samples - stalled_samples) > issued, sum(samples - stalled_samples) / issued, NULL) AS threads_per_eu,
        sum(samples) FILTER (is_issued AND is_global) AS global_issued, sum(samples) FILTER (is_issued AND is_local) AS local_issued,
        -- An instruction needs one access for each 4 bytes that a thread takes. Unknown sizes count as the largest.
        -- If too few were seen to issue, the widest one that was seen at all stands for them.
        count(access_bytes) > 0 AS knows_sizes,
        CASE WHEN knows_sizes AND global_issued >= 30 THEN sum(samples * needed) FILTER (is_issued AND is_global) / global_issued
            WHEN knows_sizes THEN max(needed) FILTER (is_global) END AS global_needed,
        CASE WHEN knows_sizes AND local_issued >= 30 THEN sum(samples * needed) FILTER (is_issued AND is_local) / local_issued
            WHEN knows_sizes THEN max(needed) FILTER (is_local) END AS local_needed,
        -- Each cycle is as likely to be sampled as the one in which an access is issued. This is the interval's low end.
        sum(samples) FILTER (is_global AND wait IS NOT NULL) / if(knows_sizes, (sqrt(coalesce(global_issued, 0)) + 2) ^ 2, NULL) AS access_cycles,
        bool_or(operation = 'matrix') AS has_matrix_code, bool_or(operation IN ('async_copy', 'texture')) AS has_other_loads
    FROM (
        SELECT
            *, reason = 'active' AS is_issued, regexp_matches(operation, '^(global|private|generic|texture)') AS is_global,
            regexp_matches(operation, '^(shared|generic|shuffle)') AS is_local,
            if(operation = 'shuffle', 1, greatest(coalesce(access_bytes, 16) / 4, 1)) AS needed
        FROM internal.keyed_samples
    )
    GROUP BY key
    HAVING sum(samples) >= internal.enough_samples()
), longest_waits AS (
    SELECT key, arg_max(meaning, (amount, meaning)) AS wait_words, 100 * max(amount) / sum(amount) AS top_wait_pct
    FROM (
        SELECT key, internal.stall_meaning(reason, wait) AS meaning, sum(samples) AS amount
        FROM internal.keyed_samples SEMI JOIN sampled USING (key)
        WHERE wait IS NOT NULL
        GROUP BY key, meaning
    )
    GROUP BY key
), joined AS (
    FROM internal.launch_facts
    LEFT JOIN internal.kernel_states USING (key)
    LEFT JOIN counted USING (key)
    LEFT JOIN sampled USING (key)
    LEFT JOIN longest_waits USING (key)
    LEFT JOIN internal.kernel_waits USING (key)
    LEFT JOIN internal.kernel_limits USING (key)
    LEFT JOIN internal.kernel_traffic USING (key)
)
SELECT
    * REPLACE (coalesce(at_roof, false) AS at_roof, coalesce(knows_limits, false) AS knows_limits),
    nullif(eu_stall_pct + eu_active_pct, 0) AS busy_pct,
    coalesce(sampled_stalled, if(coalesce(eu_stall_error_pct, 0) < busy_pct / 3, eu_stall_pct / busy_pct, NULL)) AS stalled,
    load_wait IS NOT NULL AS knows_waits, stalled IS NULL AND NOT knows_waits AND knows_limits IS NOT true AS is_blind,
    -- Matrix kernels hand tiles from one group of threads to another, so their threads wait by design.
    coalesce(least_matrix_pct >= if(has_matrix_code IS false AND async_wait <= 0.1, 50, 20), false)
        OR coalesce(has_matrix_code AND (async_wait > 0.1 OR least_matrix_pct IS NULL), false) AS is_pipelined,
    coalesce(ramp_ns >= total_ns / 4, false) AS is_short,
    internal.is_collective(key.name) AS is_collective,
    -- The samples split the memory instructions by kind. Without enough of them, each ratio is a lower bound.
    coalesce(global_issued, 0) + coalesce(local_issued, 0) AS memory_issued,
    memory_instructions * if(memory_issued >= 100, greatest(global_issued / memory_issued, 0.1), 1) AS global_instructions,
    global_accesses / global_instructions AS global_ratio,
    local_accesses / memory_instructions / if(memory_issued >= 100, greatest(local_issued / memory_issued, 0.1), 1) AS local_ratio,
    -- Each hardware thread's reading of its own index is counted too. Some kinds of load are not, or have no known size.
    greatest(global_instructions - all_hardware_threads, global_instructions / 2) * lanes * 4 * global_needed AS needed_bytes,
    if(NOT (has_other_loads OR is_pipelined), read_bytes / needed_bytes, NULL) AS bytes_ratio,
    group_count * ceil(coalesce(group_size, 1) / lanes) AS hardware_threads,
    100 * occupancy_pct / nullif(100 - eu_idle_pct, 0) AS resident_pct,
    -- Whether more threads were launched than run at once. A core has about 64 slots, and a fitted share is a little off.
    100 * hardware_threads / (64 * core_count)
        >= 1.5 * coalesce(least(occupancy_limit_pct, 100 * threads_per_eu / 16), resident_pct + 3, 16) AS waits_for_room,
    -- A core's four or more EUs need about four hardware threads each.
    hardware_threads < 16 * core_count AND NOT waits_for_room AS has_few_threads,
    -- The share of the time in which some level of memory holds it up.
    greatest(stalled, memory_load, core_memory_load) AS in_memory,
    memory_pct IS NULL AND traffic_bytes_per_s IS NOT NULL AS lacks_memory_peak,
    -- A full queue is no latency. Where the accesses were counted, they tell what fills it.
    coalesce(queue_wait >= 0.5, false) AND coalesce(global_ratio, uncoalesced_pct) IS NULL AS is_queued,
    -- The share of the time that could go before another part of the GPU is full.
    1 - coalesce(top_load, 1 - stalled, 0) AS headroom
FROM joined
