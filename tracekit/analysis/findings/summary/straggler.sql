-- The other ranks waited in collectives for one of them.
--
-- Finding: straggler
-- Only with: collectives
-- Evidence: Ranks wait {cost} in collectives, most of all for {member}.
-- Advice: Give that rank less work, or look for what slows it down, such as its data or its GPU's clock.
-- Command: ranks[stepped? --steady]

WITH launches AS (
    FROM internal.overlapping_events WHERE id IN (SELECT id FROM work WHERE class = 'communication')
)
SELECT sum(wait_ns) AS time_ns, any_value(concat_ws(' on ', 'rank ' || rank, 'device ' || device)) FILTER (straggler) AS member
FROM internal.rank_waits(work, launches)
HAVING bool_or(straggler)
