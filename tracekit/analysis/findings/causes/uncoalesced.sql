-- A coalesced instruction makes one access, or four if each thread takes 16 bytes. Scattered addresses make up to 32,
-- and a misaligned start alone makes two. A small stride shows better in the bytes that are read.
--
-- Evidence: Neighbouring threads touch distant addresses: [by_ratio?each global load or store makes {global_ratio}
--   accesses, where {enough} would do.][by_share?{unneeded_pct} of the bytes that it moves are not needed.]
-- Advice: Let neighbouring threads read and write neighbouring addresses: swap the indices, store a structure of
--   arrays, or pass tiles through local (shared) memory.
-- Waits: load, store

SELECT
    *, coalesce(uncoalesced_pct, if(bytes_ratio >= 1.7, 100 - 100 / bytes_ratio, NULL)) AS unneeded_pct,
    uncoalesced_pct IS NULL AND coalesce(global_ratio > least(6, 2.8 * global_needed), false) AS by_ratio, NOT by_ratio AS by_share,
    coalesce(round(global_needed)::INTEGER::VARCHAR, '1 to 4') AS enough,
    if(by_share, 1 - unneeded_pct / 100, coalesce(global_needed, 1) / global_ratio) AS needed,
    -- If the L1 cache is the fuller, it already serves the repeats, and device memory will move as much as now.
    memory_load * if(core_memory_load > memory_load, 1, needed) AS memory_left,
    -- While no memory is even half full, a load takes about as long however many bytes it brings. Both must be known.
    if(load_wait >= 0.7 AND memory_load + core_memory_load < 1, least(2 * greatest(memory_load, core_memory_load), 1), 1) AS crowding,
    crowding * least(1 - needed, 1 - greatest(compute_load, memory_left, 0), stalled) AS gain
FROM facts
WHERE (by_ratio OR unneeded_pct >= 40)
    AND coalesce(load_wait + store_wait >= 0.3, NOT is_pipelined)
