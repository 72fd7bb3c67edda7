-- Where in the user's code the host was during each key's gaps. `gaps` names a table with key and the columns of
-- `idle_gaps`. `host_site` comes from the samples of the launching thread that lie in the gaps, and needs three of
-- them. `next_site` is the line that launched the work after over half of the gaps' time.

CREATE MACRO internal.gap_sites(gaps) AS TABLE
WITH own AS MATERIALIZED (
    SELECT key, thread, site, start_ns, end_ns FROM query_table(gaps) WHERE thread IS NOT NULL
), spans AS (
    SELECT key, thread, sum(end_ns - start_ns) AS ns, min(start_ns) AS first_ns, max(end_ns) AS last_ns FROM own GROUP BY ALL
), sampled AS (
    SELECT s.key, s.thread, s.site, count(*) AS samples
    FROM (FROM stored.site_samples JOIN spans ON track = thread AND start_ns BETWEEN first_ns AND last_ns) s
    ASOF JOIN own g ON s.key = g.key AND s.thread = g.thread AND s.start_ns >= g.start_ns
    WHERE s.start_ns < g.end_ns
    GROUP BY 1, 2, 3
    QUALIFY sum(samples) OVER (PARTITION BY s.key) >= 3
), host_weights AS (
    -- A thread with no samples keeps its weight, so that another is not blamed for its gaps.
    SELECT key, site, ns * coalesce(samples / sum(samples) OVER (PARTITION BY key, thread), 1) AS weight
    FROM spans LEFT JOIN sampled USING (key, thread)
), next_lines AS (
    SELECT key, label, sum(g.end_ns - g.start_ns) AS ns
    FROM own g
    LEFT JOIN internal.site_names n ON n.id = g.site
    GROUP BY 1, 2
    QUALIFY ns > sum(ns) OVER (PARTITION BY key) / 2
)
SELECT key, h.label AS host_site, n.label AS next_site FROM internal.main_sites(host_weights) h FULL JOIN next_lines n USING (key)

-- Without sites:
CREATE MACRO internal.gap_sites(gaps) AS TABLE
SELECT key, NULL::VARCHAR AS host_site, NULL::VARCHAR AS next_site FROM query_table(gaps) WHERE false
