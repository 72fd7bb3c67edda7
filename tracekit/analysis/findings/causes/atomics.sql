-- Updates of one address take turns. A thread does not wait for an update whose result it ignores, so the updates
-- then show as loads that take many times their usual few hundred cycles, while memory is far from full.
--
-- Evidence: Atomic updates[holds_up_loads?, and the loads that queue behind them,] are {wait_pct} of its threads' waiting.
-- Advice: Combine the values within each work-group first and update once, or spread the updates over more addresses.
-- Waits: atomic

SELECT
    *, coalesce(atomic_wait >= 0.02 AND load_wait >= 0.1 AND access_cycles >= 3000 AND memory_load < 0.3, false) AS holds_up_loads,
    atomic_wait + if(holds_up_loads, load_wait, 0) AS share, 100 * share AS wait_pct,
    least(in_memory * share, 1 - coalesce(compute_load, 0)) AS gain
FROM facts
WHERE share >= 0.25 AND stalled IS NOT NULL
