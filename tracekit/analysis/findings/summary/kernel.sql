-- The three kernels on the critical path whose main cause costs most, and the one that takes the most time there.
--
-- Finding: kernel
-- Evidence: It takes {path_cost}[hidden? on the critical path, and more beside other work][, in {launch_count}
--   {launches} of {mean_ns}][each? per step][besides_tiny?, besides its tiny ones].[ {cause_evidence}][has_gain? A fix
--   would gain about {cost}.][ Look at {place}.][ It is launched from {site}.]
-- Advice: {advice_words}
-- Command: {report}[stepped? --steady]

WITH timed AS (
    -- `tiny launches` speaks for a kernel's tiny launches, but not for its long ones.
    SELECT name, device_name, sum(calls)::BIGINT AS calls, sum(ns) AS total_ns,
        sum(unclipped_ns) / nullif(sum(calls), 0) AS mean_ns, bool_or(any_tiny) AS besides_tiny
    FROM (
        SELECT name_key, device, coalesce(sum(calls) FILTER (NOT is_tiny), 0) AS calls, sum(clipped_ns) FILTER (NOT is_tiny) AS ns,
            sum(unclipped_ns) FILTER (NOT is_tiny) AS unclipped_ns, bool_or(is_tiny) AS any_tiny
        FROM (SELECT * REPLACE (is_tiny AND EXISTS (FROM tiny) AS is_tiny) FROM internal.summarized_kernel_times)
        GROUP BY ALL
    )
    JOIN internal.launched_names USING (name_key)
    LEFT JOIN (SELECT device, name AS device_name FROM internal.devices) USING (device)
    GROUP BY name, device_name
    UNION ALL BY NAME
    SELECT name, device_name, sum(calls) AS calls, sum(total_ns) AS total_ns, sum(total_ns) / nullif(sum(calls), 0) AS mean_ns
    FROM internal.untimed_kernels
    WHERE NOT internal.is_collective(name)
    GROUP BY name, device_name
), explained AS (
    SELECT
        t.*, s.site, t.total_ns * coalesce(share, 1) AS path_ns, share < 0.95 AS hidden,
        c.is_blind, c.is_efficient, c.gain, c.most_gain, c.evidence, c.advice, parse_filename(c.file) || ':' || c.line AS place
    FROM timed t
    LEFT JOIN internal.kernel_causes c ON (c.name, c.device_name) IS NOT DISTINCT FROM (t.name, t.device_name)
        AND priority = 1 AND NOT (besides_tiny IS true AND cause = 'too_short')
    LEFT JOIN internal.kernel_sites s ON s.name = t.name
    LEFT JOIN internal.path_shares p ON p.kind = 'kernel' AND p.name = t.name
    WHERE path_ns > 0
)
SELECT
    name, mean_ns, besides_tiny, hidden, place, site, if(is_efficient, path_ns, path_ns * coalesce(most_gain, 1)) AS time_ns,
    -- A fault is easier to fix than work is to drop.
    if(is_efficient, time_ns / 2, time_ns) AS weight_ns,
    internal.format_cost(path_ns, whole_ns, shared_step_ns) AS path_cost, gain IS NOT NULL AND NOT is_efficient AS has_gain,
    if(is_blind, NULL, evidence) AS cause_evidence,
    CASE
        WHEN advice IS NULL OR (is_blind AND gpu <> 'GPU') THEN 'Make this kernel faster, or launch it less often.'
        ELSE concat(if(is_blind, 'To learn what holds it back, get its counters. ', NULL), advice)
    END AS advice_words,
    calls >= nullif(device_steps, 0) AND NOT mixed AS each,
    if(each, round(calls / nullif(device_steps, 0)), calls) AS launch_count, if(launch_count = 1, 'launch', 'launches') AS launches,
    if(cause_evidence IS NULL, 'kernels --by shape', concat('causes', getvariable('profile_option'))) AS report,
    row_number() OVER (ORDER BY path_ns DESC, name) = 1 AS is_longest,
    is_longest AND (unstepped OR path_ns >= whole_ns / 100) AS is_kept
FROM explained, whole
QUALIFY is_longest OR (is_efficient IS NOT true AND row_number() OVER (ORDER BY is_efficient IS true, time_ns DESC, name) <= 3)
