-- The host's ranges whose names call them steps, for each part and name without its number. PyTorch's come first.

WITH ranges AS NOT MATERIALIZED (
    FROM internal.events
    WHERE kind = 'range' AND device IS NULL AND start_ns IS NOT NULL AND duration_ns IS NOT NULL
)
SELECT
    id_scope, regexp_replace(name, '\d+', '', 'g') AS family,
    list(start_ns ORDER BY start_ns) AS starts, list(start_ns + duration_ns ORDER BY start_ns) AS ends
FROM ranges JOIN internal.id_scopes USING (part)
WHERE name IN (FROM internal.step_range_names)
GROUP BY id_scope, pid, family
ORDER BY family NOT LIKE 'ProfilerStep%', count(*) DESC, family
