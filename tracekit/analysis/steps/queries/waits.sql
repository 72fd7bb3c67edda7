-- The calls in which the host of some `scopes` waited for a device. Polling happens at any time, and marks nothing.

SELECT id_scope, start_ns, start_ns + duration_ns AS end_ns
FROM stored.events JOIN internal.id_scopes USING (part)
WHERE kind = 'api' AND id_scope IN $scopes AND start_ns IS NOT NULL AND duration_ns IS NOT NULL
    AND name IN (SELECT name FROM internal.call_classes WHERE class = 'wait' AND name NOT LIKE '%Query%')
