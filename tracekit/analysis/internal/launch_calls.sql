-- The host call behind each correlation id: the outermost, where a runtime call wraps a driver call.
-- An id that several processes use names no one call. The parts of one run share their ids.

SELECT r.part, correlation, id
FROM (
    SELECT run, correlation, CASE WHEN min(pid) IS NOT DISTINCT FROM max(pid) THEN arg_min(id, start_ns) END AS id
    FROM internal.events JOIN internal.runs USING (part)
    WHERE kind = 'api' AND correlation IS NOT NULL
    GROUP BY run, correlation
) JOIN internal.runs r USING (run)
