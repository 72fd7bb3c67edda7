-- Private data lies in device memory. Its traffic goes with it, so a full memory does not cap the gain. Counters do not
-- say what a thread waited for, so with those alone the sign is a spill of eight registers or more.
--
-- Evidence: [by_waits?Private arrays or spilled registers, which lie in device memory, are {wait_pct} of its threads'
--   waiting.][also_spills? Each hardware thread spills {spill_bytes} of registers.][by_size?Each hardware thread spills
--   {spill_bytes} of registers to device memory, and its EUs issue nothing for {stalled_pct} of their time.]
-- Advice: Index private arrays with constants only, so that they fit in registers, or move them to local (shared)
--   memory. If registers spill, allow each thread more of them or split the kernel.
-- Waits: private

SELECT
    *, 100 * private_wait AS wait_pct, 100 * stalled AS stalled_pct,
    coalesce(private_wait >= 0.25, false) AS by_waits, NOT by_waits AS by_size, by_waits AND spill_bytes > 0 AS also_spills,
    least(if(by_waits, in_memory * private_wait, stalled * coalesce(load_wait + store_wait, 1)), 1 - coalesce(compute_load, 0)) AS gain
FROM facts
WHERE stalled IS NOT NULL AND (
    by_waits OR (spill_bytes >= 512 AND is_sampled IS NOT true AND stalled >= 0.4 AND coalesce(load_wait + store_wait >= 0.4, true))
)
