-- The host call behind each correlation id: the outermost, where a runtime call wraps a driver call.
-- An id that several processes use names no one call. rocprof writes a run's calls and its device work to separate
-- files, so those that overlap in time share their ids.

WITH sharing AS (
    SELECT calls.part AS call_part, work.part
    FROM internal.inputs calls, internal.inputs work
    WHERE calls.part = work.part OR (
        calls.format = 'rocprof' AND work.format = 'rocprof'
        AND calls.start_ns <= work.end_ns AND work.start_ns <= calls.end_ns
    )
)
SELECT s.part, correlation, CASE WHEN min(pid) IS NOT DISTINCT FROM max(pid) THEN arg_min(id, start_ns) END AS id
FROM internal.events e JOIN sharing s ON s.call_part = e.part
WHERE kind = 'api' AND correlation IS NOT NULL
GROUP BY s.part, correlation
