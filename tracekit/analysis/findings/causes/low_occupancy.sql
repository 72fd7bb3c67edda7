-- The launch is large enough, but an EU holds at most a quarter of its 16 or so threads, too few to hide their waits.
--
-- Evidence: [is_sampled_low?Each EU holds only {threads_ratio} hardware threads][is_counted_low?Only {used_pct} of the
--   thread slots are in use], and the EUs issue nothing for {stalled_pct} of their time[is_capped?; its registers,
--   local memory or work-group size allow only {occupancy_limit_pct}].
-- Advice: [is_uncapped?Its work-groups end faster than new ones start, so give each more work.][may_be_capped?Use
--   fewer registers or less local (shared) memory for each work-group, so that more fit on a core. If its work-groups
--   are tiny or very short, give each more work.]

SELECT
    *, threads_per_eu AS threads_ratio, least(resident_pct, occupancy_limit_pct) AS used_pct,
    threads_per_eu <= 4.2 AS is_sampled_low, threads_per_eu IS NULL AND resident_pct <= 27 AS is_counted_low,
    occupancy_limit_pct <= 50 AS is_capped, coalesce(NOT is_capped, false) AS is_uncapped, NOT is_uncapped AS may_be_capped,
    100 * stalled AS stalled_pct, least(stalled, headroom) AS gain
FROM facts
WHERE (is_sampled_low OR is_counted_low) AND knows_limits AND stalled >= 0.4 AND NOT (at_roof OR is_pipelined OR is_short)
    AND coalesce(waits_for_room, eu_idle_pct < 50)
    AND coalesce(atomic_wait + private_wait + barrier_wait < 0.5, true)
