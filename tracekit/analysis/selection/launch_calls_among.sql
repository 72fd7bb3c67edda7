-- The one rule that ties device work to the host call that launched it: they share an `id_scope` and a `correlation`.
-- It is the outermost call, where a runtime call wraps a driver call. An id that several processes use names no one
-- call. `calls` names a table with the rows of `correlated_calls` for the ids that are wanted. steps/calls.py applies it
-- to arrays, and a test holds the two together.

CREATE MACRO internal.launch_calls_among(calls) AS TABLE
SELECT
    id_scope, correlation, arg_min(id, start_ns) AS id, arg_min(track, start_ns) AS track,
    max(site) AS site, min(start_ns) AS called_ns, max(end_ns) AS returned_ns
FROM query_table(calls)
GROUP BY id_scope, correlation
HAVING min(pid) IS NOT DISTINCT FROM max(pid)
