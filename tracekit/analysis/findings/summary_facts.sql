-- The tables that the files in summary/ share, and the facts of the whole that each may use in its sentences.

WITH selected AS NOT MATERIALIZED (
    SELECT * EXCLUDE (period_start_ns, period_ns) FROM internal.clipped_work
), work AS NOT MATERIALIZED (
    FROM internal.cut_to_summarized_steps(selected)
), spans AS NOT MATERIALIZED (
    FROM internal.summarized_busy_times
), tiny AS MATERIALIZED (
    -- A few such launches are no pattern.
    SELECT sum(tiny_launches) AS launches, sum(tiny_ns) AS running_ns FROM spans HAVING launches >= 100
), host_gaps AS NOT MATERIALIZED (
    SELECT *, 0 AS key FROM internal.summarized_idle_gaps WHERE cause IN ('host late', 'host waiting')
), gap_totals AS MATERIALIZED (
    SELECT
        cause, cause = 'launch gaps' AND before_tiny AND EXISTS (FROM tiny) AS before_tiny, sum(gaps)::BIGINT AS gaps,
        sum(idle_ns) AS time_ns, max(longest_ns) AS longest_ns, sum(squares) / nullif(time_ns, 0) AS typical_ns
    FROM (
        SELECT
            cause, before_tiny, sum(gaps) AS gaps, sum(idle_ns) AS idle_ns, max(end_ns - start_ns) AS longest_ns,
            sum((end_ns - start_ns) ** 2) AS squares
        FROM internal.summarized_idle_gaps
        GROUP BY ALL
    )
    GROUP BY 1, 2
), stepping AS (
    SELECT
        count(*) AS device_steps, sum(duration_ns) AS steps_ns, count(*) > 0 AS stepped, NOT stepped AS unstepped,
        -- The median is the typical step, unless the mean differs. Times per step must add up, as those of `path` do.
        abs(avg(duration_ns) - median(duration_ns)) > 0.015 * median(duration_ns) AS uneven,
        if(uneven, avg(duration_ns), median(duration_ns)) AS step_ns,
        round(count(*) / nullif(count(DISTINCT device), 0)) AS steps, nullif(count(DISTINCT device), 1) AS device_count,
        nullif(count(DISTINCT run), 1) AS run_count
    FROM internal.summarized_steps
), untimed AS (
    -- Kernels that only another tool measured lie in no span.
    SELECT sum(total_ns) AS untimed_ns FROM internal.untimed_kernels
), launching AS (
    -- How to launch many kernels with one call. OpenCL has that only as an extension, which few drivers offer.
    SELECT api = 'opencl' AS is_opencl, CASE
        WHEN api IN ('cuda', 'hip') THEN 'replay them as a graph'
        WHEN api = 'level_zero' THEN 'replay them as one command list or SYCL graph'
        WHEN api IS NULL THEN 'replay them as a graph where the API has graphs'
    END AS replay
    FROM internal.launch_api
), whole AS MATERIALIZED (
    SELECT
        *, coalesce(span_ns + untimed_ns, span_ns, untimed_ns) AS whole_ns,
        -- Where much work lies in no step, a share of the whole is no share of a step.
        coalesce(whole_ns > 1.02 * steps_ns, false) AS mixed, if(mixed, NULL, step_ns) AS shared_step_ns,
        internal.filters_names() AS filtered,
        if(EXISTS (FROM internal.partial_devices), NULL, 100 * busy_ns / nullif(span_ns, 0)) AS busy_pct,
        if(EXISTS (FROM internal.selected_devices WHERE type = 'cpu'), 'device', 'GPU') AS gpu
    FROM stepping, untimed, launching, (
        SELECT sum(span_ns) - (SELECT coalesce(sum(time_ns), 0) FROM gap_totals WHERE cause = 'tracekit') AS span_ns, sum(busy_ns) AS busy_ns
        FROM spans
    )
)
